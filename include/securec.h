/* The bounds-checked memory and string functions that CANN's clients link. The constants are those
 * of the securec.h in MindSpore's wheel (Mulan PSL v2). */
#ifndef UNCANNY_SECUREC_H
#define UNCANNY_SECUREC_H

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>

/* Results besides EINVAL and ERANGE. "Reset" means that the destination has been cleared. */
#define EOK 0
#define EINVAL_AND_RESET 150
#define ERANGE_AND_RESET 162
#define EOVERLAP_AND_RESET 182

/* The largest destination. */
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef int errno_t;

errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count);
errno_t memset_s(void* dest, size_t destMax, int c, size_t count);
errno_t strcpy_s(char* dest, size_t destMax, const char* src);

/* Write at most `count` characters and a zero. Return how many, or -1 if the text was cut. */
int snprintf_s(char* dest, size_t destMax, size_t count, const char* format, ...);
int vsnprintf_s(char* dest, size_t destMax, size_t count, const char* format, va_list arguments);

/* Returns how many characters it wrote, even if the text was cut. */
int vsnprintf_truncated_s(char* dest, size_t destMax, const char* format, va_list arguments);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
