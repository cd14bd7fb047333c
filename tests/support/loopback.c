/* For LD_PRELOAD: keeps a server that has no option for it on the loopback interface. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's declaration has a union for the address, so this one takes the name by a label. */
int bind_to_loopback(int fd, const struct sockaddr *address, socklen_t size) __asm__("bind");

int bind_to_loopback(int fd, const struct sockaddr *address, socklen_t size)
{
	struct sockaddr_in narrow;
	struct sockaddr_in6 wide;

	if (address->sa_family == AF_INET) {
		narrow = *(const struct sockaddr_in *)address;
		narrow.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address = (struct sockaddr *)&narrow;
	} else if (address->sa_family == AF_INET6) {
		wide = *(const struct sockaddr_in6 *)address;
		wide.sin6_addr = (struct in6_addr){
			.s6_addr = { [10] = 0xff, 0xff, 127, 0, 0, 1 },
		};
		address = (struct sockaddr *)&wide;
	}
	return (int)syscall(SYS_bind, fd, address, size);
}
