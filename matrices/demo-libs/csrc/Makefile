# Builds $(OUT)/libsquare_<variant>.so with the toolkit that the job's variables name.
OUT ?= .
CU_VERSION ?= cpu
comma := ,

ifneq ($(CUDAARCHS),)
  targets := $(subst ;, ,$(CUDAARCHS))
  # A target with no suffix is also kept as PTX.
  compile := $(CUDACXX) -Xcompiler -fPIC \
    $(foreach n,$(targets:-real=),-gencode arch=compute_$(n)$(comma)code=sm_$(n)) \
    $(foreach n,$(filter-out %-real,$(targets)),-gencode arch=compute_$(n)$(comma)code=compute_$(n))
  libraries := -L$(CUDA_HOME)/lib64 -lcudart_static -ldl -lrt -pthread
else ifneq ($(GPU_TARGETS),)
  compile := $(ROCM_PATH)/llvm/bin/clang++ -x hip --rocm-path=$(ROCM_PATH) -fPIC \
    $(addprefix --offload-arch=,$(subst ;, ,$(GPU_TARGETS)))
  libraries := -L$(ROCM_PATH)/lib -lamdhip64
else
  compile := $(CXX) -x c++ -fPIC
endif

$(OUT)/libsquare_$(CU_VERSION).so: square.cu
	$(compile) -O2 -c $< -o square.o
	$(CXX) -shared square.o -o $@ $(libraries)
