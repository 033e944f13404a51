# The conda-forge route; see docs/install.md. cupy-core is CuPy without 900 MB of maths libraries.
name: gpulab
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - altair>=6
  - cuda-bindings>=13.0,<14
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-nvrtc
  - cuda-pathfinder>=1.3
  - cuda-version>=13.0,<14
  - cupy-core>=14
  - filelock>=3.12
  - ipython>=8.18
  - ipywidgets>=8.1
  - jupyterlab>=4.4
  - libnvjitlink
  - llvmlite>=0.45
  - nbclient>=0.10
  - nbformat>=5.10
  - numba>=0.62
  - numpy>=2
  - pandas>=2.2
  - pillow>=10
  - pip
  - platformdirs>=4
  - pooch>=1.8
  - pygments
  - scipy>=1.13
  - vl-convert-python
  - z3-solver>=4.13
  - pip:
      - pcpp>=1.30
      - pycparser>=3.12
      - pyroaring>=1.2
      - airportsdata
