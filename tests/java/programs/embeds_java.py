"""embeds_java.py LIBJVM CLASSES starts a JVM in this process, and spins in it."""

import ctypes
import sys
from ctypes import c_char_p, c_int, c_void_p


class Arguments(ctypes.Structure):
    _fields_ = [("version", c_int), ("count", c_int), ("options", c_void_p), ("lenient", c_int)]


def call(place, *arguments):
    """Of the function at that place in JNI's table."""
    table = ctypes.cast(c_void_p.from_address(env.value), ctypes.POINTER(c_void_p))
    return c_void_p(ctypes.CFUNCTYPE(c_void_p)(table[place])(env, *arguments))


def work():
    probe = call(6, b"Probe")
    call(141, probe, call(113, probe, b"spin", b"(I)V"), 300_000_000)


options = (c_char_p * 2)(b"-Djava.class.path=" + sys.argv[2].encode(), None)
vm, env = c_void_p(), c_void_p()
ctypes.CDLL(sys.argv[1]).JNI_CreateJavaVM(
    ctypes.byref(vm), ctypes.byref(env), ctypes.byref(Arguments(0x10008, 1, ctypes.addressof(options))))
work()
