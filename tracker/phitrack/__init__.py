"""Follow an object's outline through video with a level set and a learnt shape prior."""
