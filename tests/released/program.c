/*
 * Spends time in a function of its own, in the kernel, and in generated code that a perf map names.
 * For x86-64, without a C library, so that its copies in the cache are small.
 */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/mman.h>

#define GENERATED 0x50000000
#define TURNS 40000000

static char zeros[1 << 20];

static long system_call(long number, long a, long b, long c, long d)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static void SPIN(void)
{
	for (volatile long i = 0; i < TURNS; i++)
		continue;
}

static void read_zeros(void)
{
	long fd = system_call(__NR_open, (long)"/dev/zero", O_RDONLY, 0, 0);

	for (int i = 0; i < 100; i++)
		system_call(__NR_read, fd, (long)zeros, sizeof(zeros), 0);
}

/* The guest's script sees to it that pids have four digits. */
static void write_map(void)
{
	static const char entry[] = "50000000 6 generated\n";
	static char path[] = "/tmp/perf-0000.map";
	char *digit = path + sizeof("/tmp/perf-000") - 1;

	for (long pid = system_call(__NR_getpid, 0, 0, 0, 0); pid; pid /= 10)
		*digit-- = (char)('0' + pid % 10);

	long fd = system_call(__NR_open, (long)path, O_WRONLY | O_CREAT, 0644, 0);

	system_call(__NR_write, fd, (long)entry, sizeof(entry) - 1, 0);
}

static void run_generated(void)
{
	/* again: dec %edi; jnz again; ret */
	static const unsigned char code[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };

	system_call(__NR_mmap, GENERATED, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
	for (unsigned int i = 0; i < sizeof(code); i++)
		((unsigned char *)GENERATED)[i] = code[i];
	write_map();
	((void (*)(int))GENERATED)(TURNS);
}

void start(void)
{
	SPIN();
	read_zeros();
	run_generated();
	system_call(__NR_exit, 0, 0, 0, 0);
}
