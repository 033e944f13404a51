// The standard headers, as far as a points-to analysis needs them. Each starts at a "//:" line.
// Only functions that return a pointer or a struct need a declaration; library.py has their
// effects. The values of constants matter only where `#if` may test them.
//: <built-in>
#define __STDC__ 1
#define __STDC_VERSION__ 201710L
#define __STDC_HOSTED__ 1
#define __extension__
#define __restrict restrict
#define __restrict__ restrict
#define __inline inline
#define __inline__ inline
#define __const const
#define __volatile__ volatile
#define __typeof__ typeof
#define __typeof typeof
#define __thread _Thread_local
#define __SIZEOF_POINTER__ 8
#define __builtin_offsetof offsetof
#define __builtin_expect(value, likely) (value)
//: stddef.h sys/types.h
#define NULL ((void*)0)
typedef unsigned long size_t, max_align_t;
typedef long ptrdiff_t, ssize_t, off_t, time_t, clock_t;
typedef int wchar_t, pid_t, mode_t;
//: stdbool.h
#define bool _Bool
#define true 1
#define false 0
//: stdalign.h
#define alignas _Alignas
#define alignof _Alignof
//: stdnoreturn.h
#define noreturn _Noreturn
//: iso646.h
#define and &&
#define or ||
#define not !
#define not_eq !=
#define bitand &
#define bitor |
#define xor ^
#define compl ~
#define and_eq &=
#define or_eq |=
#define xor_eq ^=
//: stdint.h
typedef char int8_t, int_least8_t, int_fast8_t, uint8_t, uint_least8_t, uint_fast8_t;
typedef short int16_t, int_least16_t, int_fast16_t, uint16_t, uint_least16_t, uint_fast16_t;
typedef int int32_t, int_least32_t, int_fast32_t, uint32_t, uint_least32_t, uint_fast32_t;
typedef long int64_t, int_least64_t, int_fast64_t, uint64_t, uint_least64_t, uint_fast64_t;
typedef long intptr_t, uintptr_t, intmax_t, uintmax_t;
#define INT8_MAX 127
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX 255u
#define INT16_MAX 32767
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX 65535u
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615u
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
#define INT32_C(value) value
#define INT64_C(value) value
#define UINT32_C(value) value
#define UINT64_C(value) value
//: inttypes.h
#include <stdint.h>
#define PRId32 "d"
#define PRId64 "ld"
#define PRIdPTR "ld"
#define PRIu32 "u"
#define PRIu64 "lu"
#define PRIuPTR "lu"
#define PRIx32 "x"
#define PRIx64 "lx"
#define PRIxPTR "lx"
//: limits.h
#define CHAR_BIT 8
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807
#define ULONG_MAX 18446744073709551615u
#define LLONG_MIN LONG_MIN
#define LLONG_MAX LONG_MAX
#define ULLONG_MAX ULONG_MAX
#define PATH_MAX 4096
//: float.h
enum { FLT_MIN, FLT_MAX, FLT_EPSILON, FLT_DIG, FLT_MANT_DIG, DBL_MIN, DBL_MAX, DBL_EPSILON, DBL_DIG,
    DBL_MANT_DIG, LDBL_MIN, LDBL_MAX, LDBL_EPSILON, LDBL_DIG, LDBL_MANT_DIG };
//: math.h tgmath.h
enum { M_PI, M_PI_2, M_E, M_SQRT2, M_LN2, HUGE_VAL, INFINITY, NAN };
//: complex.h
#define complex _Complex
#define I 1
//: fenv.h
typedef long fenv_t, fexcept_t;
enum { FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_ALL_EXCEPT };
//: ctype.h
//: wchar.h wctype.h uchar.h
#include <stddef.h>
typedef int wint_t, mbstate_t, char16_t, char32_t;
#define WEOF (-1)
wchar_t *wcscpy(), *wcsncpy(), *wcscat(), *wcschr(), *wcsstr();
//: assert.h
#define assert(condition) ((void)(condition))
#define static_assert _Static_assert
//: errno.h
int* __errno_location();
#define errno (*__errno_location())
enum { EDOM, ERANGE, EILSEQ, EINVAL, ENOMEM, ENOENT, EINTR, EAGAIN, EIO, EEXIST, EACCES };
//: stdarg.h
typedef void* va_list;
#define va_start(list, ...) ((list) = __builtin_further_arguments)
#define va_arg(list, type) (*(type*)(list))
#define va_copy(to, from) ((to) = (from))
#define va_end(list) ((void)0)
//: stdatomic.h
typedef enum { memory_order_relaxed, memory_order_consume, memory_order_acquire,
    memory_order_release, memory_order_acq_rel, memory_order_seq_cst } memory_order;
typedef int atomic_flag, atomic_bool, atomic_char, atomic_int, atomic_uint;
typedef long atomic_long, atomic_ulong, atomic_llong, atomic_ullong, atomic_size_t, atomic_intptr_t,
    atomic_uintptr_t;
#define ATOMIC_FLAG_INIT 0
#define ATOMIC_VAR_INIT(value) (value)
#define atomic_thread_fence(order) ((void)0)
#define atomic_flag_clear(at) (*(at) = 0)
#define atomic_flag_test_and_set(at) (*(at) = 1)
#define atomic_load(at) (*(at))
#define atomic_init(at, value) (*(at) = (value))
#define atomic_store(at, value) (*(at) = (value))
#define atomic_exchange(at, value) (*(at) = (value), *(at))
#define atomic_compare_exchange_strong(at, old, value) (*(old) = *(at), *(at) = (value), 1)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong
#define atomic_fetch_add(at, value) (*(at) += (value), *(at))
#define atomic_fetch_sub atomic_fetch_add
#define atomic_fetch_and atomic_fetch_add
#define atomic_fetch_or atomic_fetch_add
#define atomic_fetch_xor atomic_fetch_add
#define atomic_flag_clear_explicit(at, order) atomic_flag_clear(at)
#define atomic_flag_test_and_set_explicit(at, order) atomic_flag_test_and_set(at)
#define atomic_load_explicit(at, order) atomic_load(at)
#define atomic_store_explicit(at, value, order) atomic_store(at, value)
#define atomic_exchange_explicit(at, value, order) atomic_exchange(at, value)
#define atomic_compare_exchange_strong_explicit(at, old, value, ...) atomic_compare_exchange_strong(at, old, value)
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit
#define atomic_fetch_add_explicit(at, value, order) atomic_fetch_add(at, value)
#define atomic_fetch_sub_explicit atomic_fetch_add_explicit
#define atomic_fetch_and_explicit atomic_fetch_add_explicit
#define atomic_fetch_or_explicit atomic_fetch_add_explicit
#define atomic_fetch_xor_explicit atomic_fetch_add_explicit
//: threads.h
#include <time.h>
typedef long thrd_t, mtx_t, cnd_t, tss_t, once_flag;
enum { thrd_success, thrd_busy, thrd_error, thrd_nomem, thrd_timedout, mtx_plain, mtx_recursive };
#define thread_local _Thread_local
#define ONCE_FLAG_INIT 0
void* tss_get();
//: setjmp.h
typedef long jmp_buf[1];
//: signal.h
typedef int sig_atomic_t;
#define SIG_DFL ((void (*)(int))0)
#define SIG_IGN SIG_DFL
#define SIG_ERR SIG_DFL
enum { SIGABRT, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM };
void (*signal())(int);
//: locale.h
#include <stddef.h>
enum { LC_ALL, LC_COLLATE, LC_CTYPE, LC_MONETARY, LC_NUMERIC, LC_TIME };
struct lconv { char *decimal_point, *thousands_sep, *grouping, *currency_symbol; };
struct lconv* localeconv();
char* setlocale();
//: time.h
#include <stddef.h>
#define CLOCKS_PER_SEC 1000000
enum { TIME_UTC, CLOCK_REALTIME, CLOCK_MONOTONIC };
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };
struct timespec { long tv_sec, tv_nsec; };
struct tm *localtime(), *gmtime();
char *asctime(), *ctime();
//: stdio.h
#include <stddef.h>
typedef struct __file FILE;
typedef long fpos_t;
FILE *__stream(), *fopen(), *freopen(), *fdopen(), *tmpfile();
char *fgets(), *gets();
#define stdin __stream()
#define stdout __stream()
#define stderr __stream()
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
enum { SEEK_SET, SEEK_CUR, SEEK_END, _IOFBF, _IOLBF, _IONBF };
//: stdlib.h alloca.h malloc.h
#include <stddef.h>
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
void *malloc(), *calloc(), *realloc(), *aligned_alloc(), *alloca(), *bsearch();
char* getenv();
#include <bits/division.h>
//: bits/division.h
typedef struct { long quot, rem; } div_t, ldiv_t, lldiv_t;
div_t div(), ldiv(), lldiv();
//: string.h strings.h memory.h
#include <stddef.h>
void *memcpy(), *memmove(), *memset(), *memchr();
char *strcpy(), *strncpy(), *strcat(), *strncat(), *strdup(), *strndup(), *strerror();
char *strchr(), *strrchr(), *strstr(), *strpbrk(), *strtok();
//: unistd.h fcntl.h
#include <stddef.h>
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define O_RDONLY 0
#define O_WRONLY 1
#define O_RDWR 2
#define O_CREAT 64
#define O_TRUNC 512
//: pthread.h
#include <stddef.h>
typedef long pthread_t, pthread_attr_t, pthread_mutex_t, pthread_cond_t, pthread_key_t,
    pthread_once_t, pthread_rwlock_t, pthread_barrier_t;
void* pthread_getspecific();
#define PTHREAD_ONCE_INIT 0
#define PTHREAD_MUTEX_INITIALIZER 0
#define PTHREAD_COND_INITIALIZER 0
