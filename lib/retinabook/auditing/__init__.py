"""What is wrong with a data set: copies, leaks, shortcuts and doubtful labels."""

from retinabook.auditing.examination import Audit, examine

__all__ = ["Audit", "examine"]
