"""A rig as a scikit-learn classifier."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from photelm import PhotonicClassifier

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)
machine = PhotonicClassifier(rig="free-space", n_features=1024, random_state=0).fit(X, y)
print(f"Accuracy: {machine.score(X_new, y_new):.3f}")
