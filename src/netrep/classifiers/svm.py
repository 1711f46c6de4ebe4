from sklearn.svm import SVC as SVM
