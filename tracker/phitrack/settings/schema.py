"""All the settings, by section."""

from phitrack.settings.section import Section


class Settings(Section):
    pass
