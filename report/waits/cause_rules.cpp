#include "report/waits/cause_rules.h"

#include <algorithm>

namespace ereport {
namespace {

using enum Cause;

constexpr KernelRule kKernelRules[] = {
    {kPageFault, false, "handle_mm_fault do_user_addr_fault page_fault do_mem_abort"},
    {kLock, false, "futex_lock_pi locks_lock_inode_wait fcntl_setlk sys_flock semtimedop"},
    {kCondition, true, "futex"},
    {kPolling, false, "_accept"},
    {kPipe, false,
     "pipe_read pipe_write pipe_wait fifo_open wait_for_partner do_msgrcv do_msgsnd mq_timed"},
    // Before the network, as a file system may use that.
    {kDisk, false,
     "io_schedule folio_wait wait_on_page jbd2_ submit_bio blk_ blkdev_ balance_dirty_pages fsync "
     "sync_inodes "
     "xlog_ xfs_log xfs_buf btrfs_ iomap_dio wait_transaction_locked io_getevents nfs_ nfs4_ fuse_ "
     "zil_ zio_"},
    {kNetwork, true, "sk_wait sk_stream_wait tcp_ udp_ inet_ unix_ skb_wait sock_ netlink_"},
    {kSleep, true, "nanosleep timerfd_read"},
    {kChild, false, "do_wait kernel_wait vfork"},
    {kCondition, false, "eventfd_read"},
    {kPolling, true,
     "ep_poll epoll_ do_poll sys_poll sys_ppoll do_select sys_select io_cqring_wait io_uring_enter "
     "sigtimedwait "
     "sigsuspend sys_pause signalfd inotify_read n_tty_read"},
    {kLock, false, "mutex_lock rwsem_down down_read down_write"},
};

constexpr uint8_t kOwn = UserRule::kOwnFutex;
constexpr uint8_t kFinal = UserRule::kFinal;

constexpr UserRule kUserRules[] = {
    // C, C++ and Rust.
    {kLock, 0,
     "pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_clocklock pthread_rwlock_* "
     "__pthread_mutex_lock* "
     "__pthread_mutex_clocklock* __pthread_mutex_timedlock* __pthread_rwlock_* __lll_lock_wait* "
     "mtx_lock mtx_timedlock "
     "pthread_once __pthread_once* __cxa_guard_acquire std::sync::Mutex* std::sync::mutex* "
     "std::sync::poison::mutex* "
     "std::sync::rwlock* std::sync::poison::rwlock* std::sys::sync::mutex* std::sys::sync::rwlock* "
     "std::sys::unix::locks::futex_mutex* std::sys::unix::locks::futex_rwlock* gomp_mutex_lock*"},
    {kLock, kOwn,
     "parking_lot::raw_mutex* parking_lot::raw_rwlock* absl::Mutex::Lock* absl::Mutex::ReaderLock"},
    {kCondition, 0,
     "pthread_cond_* cnd_wait cnd_timedwait sem_wait sem_timedwait sem_clockwait "
     "pthread_barrier_wait pthread_join"},
    {kNetwork, 0, "pqSocketCheck pqSocketPoll PQgetResult Curl_poll Curl_socket_check"},
    {kPolling, 0, "uv__io_poll uv_run"},
    {kNone, 0, "uv_cond_wait uv_cond_timedwait uv_sem_wait uv_mutex_lock"},

    // PostgreSQL waits for everything in one epoll.
    {kNone, 0, "WaitEventSetWait* WaitLatch WaitLatchOrSocket PGSemaphoreLock"},
    {kLock, kOwn,
     "ProcSleep WaitOnLock LockAcquire LockAcquireExtended LWLockAcquire* LWLockWaitForVar s_lock "
     "perform_spin_delay"},
    {kCondition, kOwn, "ConditionVariableSleep ConditionVariableTimedSleep ProcWaitForSignal"},
    {kNetwork, 0, "SyncRepWaitForLSN secure_write"},
    {kPolling, 0, "secure_read"},
    {kSleep, 0, "pg_sleep pg_usleep"},

    // Go parks goroutines by itself, so its threads wait only for work and for its own locks.
    {kLock, kFinal, "runtime.lock2"},
    {kPolling, kOwn,
     "runtime.findRunnable runtime.findrunnable runtime.stopm runtime.stoplockedm runtime.sysmon "
     "runtime.templateThread "
     "runtime.notetsleepg runtime.mPark"},

    // Python.
    {kLock, 0, "PyThread_acquire_lock_timed* _PyMutex_LockTimed"},
    {kCondition, kOwn,
     "Condition.wait Event.wait Thread.join Thread._wait_for_tstate_lock Semaphore.acquire "
     "Future.result Queue.get Queue.put "
     "_queue_SimpleQueue_get*"},
    {kPolling, kOwn, "BaseServer.serve_forever BaseEventLoop._run_once"},
    {kSleep, 0, "time_sleep pysleep"},
    {kChild, 0, "Popen.wait Popen._wait Popen.communicate"},

    // Ruby.
    {kNone, 0, "rb_native_cond_*"},
    {kSleep, kOwn, "Kernel#sleep Kernel.sleep"},
    {kLock, kOwn,
     "Thread::Mutex#lock Thread::Mutex#synchronize Mutex#lock Mutex#synchronize Monitor#enter "
     "Monitor#synchronize "
     "Monitor#mon_enter Monitor#mon_synchronize"},
    {kCondition, kOwn,
     "Thread::Queue#* Thread::SizedQueue#* Queue#* SizedQueue#* Thread::ConditionVariable#wait "
     "ConditionVariable#wait "
     "Thread::Mutex#sleep Mutex#sleep Monitor#wait_for_cond Thread#join Thread#value Thread.stop "
     "Ractor*"},
    {kChild, 0, "Process.wait* Kernel#system"},

    // HotSpot.
    {kLock, kOwn | kFinal,
     "ObjectMonitor::enter* ObjectMonitor::Enter* ObjectMonitor::Reenter* ObjectMonitor::reenter*"},
    {kLock, kOwn,
     "java.util.concurrent.locks.ReentrantLock* java.util.concurrent.locks.ReentrantReadWriteLock* "
     "java.util.concurrent.locks.StampedLock* Mutex::lock*"},
    {kCondition, kOwn, "os::PlatformEvent::park PlatformEvent::park Parker::park"},
    {kCondition, 0,
     "os::PlatformMonitor::wait PlatformMonitor::wait Monitor::wait* Monitor::IWait "
     "PosixSemaphore::*"},
    {kSleep, kOwn, "JVM_Sleep* java.lang.Thread.sleep*"},
    {kChild, 0, "java.lang.ProcessImpl.waitFor"},
    {kPolling, kOwn,
     "java.util.concurrent.ThreadPoolExecutor.getTask java.util.concurrent.ForkJoinPool.awaitWork "
     "org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask "
     "java.lang.ref.ReferenceQueue.remove "
     "java.lang.ref.Reference.waitForReferencePendingList java.util.TimerThread.mainLoop"},

    // .NET.
    {kLock, kOwn,
     "System.Threading.Monitor.Enter* System.Threading.Monitor.ReliableEnter "
     "System.Threading.Lock.*"},
    {kSleep, kOwn, "System.Threading.Thread.Sleep*"},
    {kPolling, kOwn, "System.Threading.LowLevelLifoSemaphore.*"},
};

constexpr std::string_view kLibraryModules =
    "libc.so* libc-* libc.musl* libpthread* librt.so* ld-* libstdc++* libc++* libgcc_s* libstd-* "
    "[vdso]";
// The plain ones are for a C library that is linked in.
constexpr std::string_view kLibraryFunctions =
    "std::* <std::* core::* <core::* alloc::* parking_lot* absl::* __* _IO_* pthread_* futex_* "
    "lll_* do_futex_wait "
    "runtime.* runtime/internal/* internal/* syscall.* golang.org/x/sys/* os.* net.* "
    "syscall read write readv writev pread pwrite pread64 pwrite64 recv recvfrom recvmsg send "
    "sendto sendmsg accept "
    "accept4 connect poll ppoll select pselect epoll_wait epoll_pwait sleep usleep nanosleep "
    "clock_nanosleep fsync "
    "fdatasync open open64 close wait waitpid wait4 waitid flock fcntl sched_yield sem_post fflush "
    "fwrite fread fgets";
constexpr std::string_view kRuntimeFunctions =
    "java.* javax.* jdk.* sun.* kotlin.* scala.* System.* Interop*";

template <typename Test>
bool any_word(std::string_view words, Test test) {
    for (size_t start = 0; start < words.size();) {
        const std::string_view word = words.substr(start, words.find(' ', start) - start);
        if (test(word)) {
            return true;
        }
        start += word.size() + 1;
    }
    return false;
}

bool is_among(std::string_view name, std::string_view names) {
    return any_word(names, [name](std::string_view word) {
        return word.ends_with('*') ? name.starts_with(word.substr(0, word.size() - 1))
                                   : name == word;
    });
}

bool holds_any(std::string_view text, std::string_view words) {
    return any_word(words, [text](std::string_view word) { return text.find(word) != text.npos; });
}

}  // namespace

const KernelRule* find_kernel_rule(std::string_view function) {
    const auto* found = std::ranges::find_if(kKernelRules, [function](const KernelRule& rule) {
        return holds_any(function, rule.words);
    });
    return found != std::end(kKernelRules) ? found : nullptr;
}

const UserRule* find_user_rule(std::string_view function) {
    const auto* found = std::ranges::find_if(
        kUserRules, [function](const UserRule& rule) { return is_among(function, rule.names); });
    return found != std::end(kUserRules) ? found : nullptr;
}

bool is_native_library(std::string_view function, std::string_view module) {
    return is_among(module, kLibraryModules) || is_among(function, kLibraryFunctions);
}

bool is_runtime_library(std::string_view function, std::string_view file) {
    const bool has_language_name =
        function.find('.') != function.npos && is_among(function, kRuntimeFunctions);
    return has_language_name || is_among(file, "<frozen* <internal:* node:*") ||
           (holds_any(file, "/lib/python3 /lib64/python3 /lib/ruby/") &&
            !holds_any(file, "-packages/ /gems/"));
}

const GlobalLock* find_global_lock(std::string_view module) {
    static constexpr GlobalLock kOfPython{"Python's global lock"};
    static constexpr GlobalLock kOfRuby{"Ruby's global lock", true};
    return is_among(module, "python python3* libpython3*")          ? &kOfPython
           : is_among(module, "ruby ruby2* ruby3* ruby4* libruby*") ? &kOfRuby
                                                                    : nullptr;
}

bool is_condition_call(std::string_view function) {
    return is_among(function, "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait");
}

}  // namespace ereport
