"""The methods on data that is not video: scikit-learn's handwritten digits, of which 7, 8 and 9 have no labels."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import train_test_split

import ncd

X, X_test, digits, digits_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
y, is_novel = np.where(digits < 7, digits, -1), digits_test >= 7

clusters = ncd.NevNcd(n_novel=3).fit(X, y).predict(X_test[is_novel])
print(f"NEV-NCD clusters the novel digits with an ARI of {adjusted_rand_score(digits_test[is_novel], clusters):.2f}")

detector = ncd.Podn().fit(X, y)
print(
    f"P-ODN tells them from known ones with an AUROC of {roc_auc_score(is_novel, detector.score_unknown(X_test)):.2f}"
)

y[np.flatnonzero(digits == 7)[:5]] = 7
sevens = detector.add_classes(X, y).predict(X_test[digits_test == 7])
print(f"After five labels it recognises {np.mean(sevens == 7):.0%} of the sevens")
