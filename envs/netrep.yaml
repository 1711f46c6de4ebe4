# What the jobs import, for `--sdm conda`. The versions are those of constraints.txt, and they go
# into the results' names. nfstream has no conda package, so all come from PyPI.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - category-encoders==2.13.0
      - filelock==4.7.0
      - jinja2==3.1.6
      - joblib==1.6.0
      - lightgbm==4.7.0
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - nfstream==6.6.0
      - numba==0.68.1
      - numpy==2.4.6
      - optuna==5.1.0
      - pandas==3.1.2
      - polars==2.2.0
      - pyarrow==26.0.1
      - pydantic==2.14.4
      - python-dateutil==2.9.0.post0
      - pytorch-lightning==2.6.6
      - requests==2.34.2
      - rich==15.0.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - torch==2.13.0
      - typing_extensions==4.16.0
      - tzdata==2026.6
