# From this folder: micromamba create -f environment.yml
name: retinabook
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.lock
      - -e .
