"""Waits for a mutex that lies where a variable of a library did."""
import _ctypes
import ctypes
import mmap
import threading
import time

FIXED_NOREPLACE = 0x100000

libc = ctypes.CDLL(None)
library = ctypes.CDLL("libsqlite3.so.0")
address = ctypes.addressof(ctypes.c_int.in_dll(library, "sqlite3_temp_directory"))
time.sleep(0.1)
_ctypes.dlclose(library._handle)
libc.mmap(ctypes.c_void_p(address & -mmap.PAGESIZE), 2 * mmap.PAGESIZE,
          mmap.PROT_READ | mmap.PROT_WRITE,
          mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | FIXED_NOREPLACE, -1, 0)
mutex = ctypes.c_void_p(address)
libc.pthread_mutex_lock(mutex)
waiter = threading.Thread(target=libc.pthread_mutex_lock, args=[mutex])
waiter.start()
time.sleep(0.3)
libc.pthread_mutex_unlock(mutex)
waiter.join()
# Until the recorder has seen the wait.
time.sleep(2)
