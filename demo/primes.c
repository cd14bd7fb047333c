/* The demo's workload: counts the primes among random numbers. For x86-64, without a C library. */
#define INLINED static inline __attribute__((always_inline))
#define KEPT __attribute__((noipa))

/* GCC gives a leaf function no frame, and a chain of frame pointers would skip its caller. */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

enum {
	SYS_READ = 0,
	SYS_OPEN = 2
};
enum {
	ROUNDS = 60,
	COUNT = 131072,
	TESTED = 1500
};

static unsigned int numbers[COUNT];

INLINED long system_call(long number, long a, long b, long c)
{
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c)
			 : "rcx", "r11", "memory");
	return result;
}

KEPT long draw_numbers(long fd)
{
	KEEP_FRAME();
	return system_call(SYS_READ, fd, (long)numbers, sizeof(numbers));
}

INLINED int has_divisor(unsigned int number)
{
	for (unsigned int divisor = 2; divisor <= number / divisor; divisor++) {
		if (number % divisor == 0)
			return 1;
	}
	return 0;
}

INLINED int is_prime(unsigned int number)
{
	return number > 1 && !has_divisor(number);
}

KEPT int count_primes(void)
{
	int count = 0;

	KEEP_FRAME();
	for (int i = 0; i < TESTED; i++)
		count += is_prime(numbers[i] >> 4);
	return count;
}

KEPT int main(void)
{
	long fd = system_call(SYS_OPEN, (long)"/dev/urandom", 0, 0);
	int count = 0;

	for (int round = 0; round < ROUNDS && draw_numbers(fd) > 0; round++)
		count += count_primes();
	return count == 0;
}

/* Ends the chain of frames, and exits with what main() returns. */
__asm__(".globl _start; .type _start, @function\n"
	"_start: xor %ebp, %ebp; call main; mov %eax, %edi; mov $60, %eax; syscall\n"
	".size _start, . - _start");
