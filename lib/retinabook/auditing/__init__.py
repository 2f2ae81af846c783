"""What is wrong with a data set: copies, leaks, shortcuts and doubtful labels."""

from retinabook.auditing.examination import Audit, examine
from retinabook.auditing.protocols import leak_table

__all__ = ["Audit", "examine", "leak_table"]
