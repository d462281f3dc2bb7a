/* The few parts of Python's stable ABI that the binding calls. They are declared here, so that a build needs no
 * Python.h and one library serves every Python from 3.11 on. */
#ifndef EVQ_BUFFERS_H
#define EVQ_BUFFERS_H

#include "../include/edge_vq.h"

typedef struct PyObject PyObject;

typedef struct {
    void *buf;
    PyObject *obj;
    ptrdiff_t len, itemsize;
    int readonly, ndim;
    char *format;
    ptrdiff_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

enum { PyBUF_SIMPLE = 0, PyBUF_STRIDES = 0x18, PyBUF_READ = 0x100 };

int PyObject_GetBuffer(PyObject *object, Py_buffer *view, int flags);
void PyBuffer_Release(Py_buffer *view);
ptrdiff_t PyTuple_Size(PyObject *tuple);
PyObject *PyTuple_GetItem(PyObject *tuple, ptrdiff_t position);
PyObject *PyMemoryView_FromMemory(char *memory, ptrdiff_t size, int flags);
PyObject *PyObject_CallFunction(PyObject *callable, const char *format, ...);
PyObject *PyErr_Occurred(void);
void Py_DecRef(PyObject *object);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);

/* A frame whose pixels Python lends. */
typedef struct {
    evq_frame frame;
    Py_buffer views[3];
    int view_count;
    void *thread;
} evq_loan;

/* Describes a tuple of three (rows, columns) arrays, or of one (rows, columns, 3) array, of any strides, and lets other
 * Python threads run until evq_give_back. It returns 0, with an exception set, if an array has no buffer. */
int evq_borrow(evq_loan *loan, PyObject *planes, int32_t space);
void evq_give_back(evq_loan *loan);

#endif
