"""One frame's minimisation of E(φ, A, λ). Pure functions: stills, video, live and cardiac all come here."""

from phitrack.solver.minimise import Prior, Solution, minimise

__all__ = ["Prior", "Solution", "minimise"]
