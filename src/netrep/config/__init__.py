"""The typed settings that users write, and the rules by which they label flows."""
