#include <Python.h>

#include <array>
#include <filesystem>

#include "demo.hpp"

namespace {

template <typename Body>
PyObject* with_python_errors(const Body& body) {
  try {
    return body();
  } catch (const std::filesystem::filesystem_error& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  } catch (const std::invalid_argument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

std::vector<float> to_floats(PyObject* list) {
  std::vector<float> values;
  for (Py_ssize_t i = 0; i < PyList_Size(list); ++i) {
    values.push_back(static_cast<float>(PyFloat_AsDouble(PyList_GetItem(list, i))));
  }
  return values;
}

PyObject* saxpy(PyObject* /*module*/, PyObject* arguments) {
  float a = 0;
  PyObject* x = nullptr;
  PyObject* y = nullptr;
  if (PyArg_ParseTuple(arguments, "fO!O!", &a, &PyList_Type, &x, &PyList_Type, &y) == 0) {
    return nullptr;
  }
  return with_python_errors([&]() -> PyObject* {
    const std::vector<float> scaled = to_floats(x);
    std::vector<float> sums = to_floats(y);
    if (PyErr_Occurred() != nullptr) return nullptr;
    demo::saxpy(a, scaled, sums);
    PyObject* result = PyList_New(PyList_Size(y));
    for (Py_ssize_t i = 0; result != nullptr && i < PyList_Size(y); ++i) {
      PyList_SetItem(result, i, PyFloat_FromDouble(sums[static_cast<std::size_t>(i)]));
    }
    return result;
  });
}

PyObject* sum_file(PyObject* /*module*/, PyObject* arguments) {
  const char* path = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &path) == 0) return nullptr;
  return with_python_errors([&] { return PyFloat_FromDouble(demo::sum_file(path)); });
}

PyObject* gpu_count(PyObject* /*module*/, PyObject* /*arguments*/) {
  return PyLong_FromLong(demo::gpu_count());
}

PyObject* build_info(PyObject* /*module*/, PyObject* /*arguments*/) {
  return with_python_errors([] { return PyUnicode_FromString(demo::build_info().c_str()); });
}

std::array<PyMethodDef, 5> methods = {{
    {"saxpy", saxpy, METH_VARARGS, "saxpy(a, x, y): the list a*x + y"},
    {"sum_file", sum_file, METH_VARARGS, "sum_file(path): the sum of the numbers in a text file"},
    {"gpu_count", gpu_count, METH_NOARGS, "How many GPUs this wheel can use"},
    {"build_info", build_info, METH_NOARGS, "The variant and the compiler of this wheel"},
    {},
}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", nullptr, 0, methods.data()};

}  // namespace

PyMODINIT_FUNC PyInit__core() { return PyModuleDef_Init(&definition); }  // NOLINT: Python's name
