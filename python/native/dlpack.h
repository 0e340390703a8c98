/* Reads the tensor in a DLPack capsule. */
#ifndef GILLNET_PYTHON_DLPACK_H
#define GILLNET_PYTHON_DLPACK_H

#include <Python.h>

/* Of the module: gives (address, shape, strides or None, holds_bytes). The capsule is left
 * unconsumed, so it keeps the memory alive, and runs the producer's deleter when it goes. */
PyObject *describe_dlpack(PyObject *module, PyObject *capsule);

#endif
