# For rattler-build. ../make-conda.sh runs it, with the version that configure.ac gives.
package:
  name: nbody_curl
  version: ${{ env.get("NBC_VERSION") }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    file: build.sh
    env:
      NBC_CUDA_ARCH: ${{ cuda_arch }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("fortran") }}
    - ${{ stdlib("c") }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
    - if: cuda_arch != "off"
      then:
        - ${{ compiler("cxx") }}
        - ${{ compiler("cuda") }}
  host:
    - hdf5 * nompi*
    - libgomp
    - libiconv
    - liblzf
    - libnetcdf * nompi*
    - mpich
    # No ICD loader is required: the system's, which knows the system's drivers, is opened on first use.
    - opencl-headers
    - python
    - if: cuda_arch != "off"
      then:
        - cuda-cudart-static
        - cuda-version ${{ cuda_compiler_version }}.*
  run:
    - numpy >=1.21
    - python

tests:
  - script:
      - nbody_curl -n 300 --backend cpu --max-error 1e-6
  - python:
      imports:
        - nbody_curl
      pip_check: false

about:
  summary: Biot-Savart sums on CUDA, OpenCL and the CPU
  license: MIT
  license_file: LICENSE
