"""Pictures of real and synthetic rows, of conformance, and of an SVC.

They need matplotlib. Each function draws on the axes or figure that it is given, or else on a
new pyplot figure, and returns what it drew on. Titles and column names are shown as plain text.
"""

from manifill.plot.boundary import decision_boundary
from manifill.plot.eigenvalues import scree
from manifill.plot.rows import images, scatter, spectra

__all__ = ["decision_boundary", "images", "scatter", "scree", "spectra"]
