# The tested versions. `mlflow run` builds its environment from this file, and the Makefile pins .venv to it.
# The project itself is not installed: MLproject runs src/, so a cached environment never holds stale code.
# On Macs some of these versions have no wheels, so pip chooses. Intel Macs get neither PyTorch nor TensorFlow.
name: straddled
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --prefer-binary
      - chardet==7.8.0
      - click==8.5.1
      - cloudpickle==3.1.3
      - dask==2026.11.0
      - distributed==2026.11.0
      - faiss-cpu==1.16.1; sys_platform != "darwin"
      - faiss-cpu>=1.10; sys_platform == "darwin"
      - filelock==4.7.0
      - jinja2==3.1.6
      - joblib==1.6.0
      - keras==3.16.0
      - llvmlite==0.50.0; sys_platform != "darwin" or platform_machine != "x86_64"
      - matplotlib==3.11.2
      - mlflow==3.19.0
      - numba==0.68.1; sys_platform != "darwin" or platform_machine != "x86_64"
      - numba==0.62.1; sys_platform == "darwin" and platform_machine == "x86_64"
      - numpy==2.4.6; sys_platform != "darwin" or platform_machine != "x86_64"
      - optuna==5.1.0
      - pandas==3.1.2
      - pillow==13.1.0
      - pooch==1.9.0
      - psutil==7.2.2
      - psycopg==3.3.11
      - psycopg-binary==3.3.11
      - pyarrow==26.0.1
      - python-calamine==0.12.0
      - requests==2.34.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - sqlalchemy==2.1.10
      - tensorflow==2.22.1; sys_platform != "darwin" or platform_machine != "x86_64"
      - threadpoolctl==3.8.0
      - torch==2.13.0; sys_platform != "darwin"
      - torch; sys_platform == "darwin" and platform_machine == "arm64"
      - tqdm==4.70.2
