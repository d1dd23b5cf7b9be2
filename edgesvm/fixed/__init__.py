"""The integer form of a model: its stages, the quantiser, the range proof and the reference inference."""
