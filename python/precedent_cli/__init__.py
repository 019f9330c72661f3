"""The Python part of the wheel. It has no public interface."""
