/*-------------------------------------------------------------------------
 *
 * relay.c
 *	  Join standard input and output to a PostgreSQL socket, and time samples
 *	  beside the server.
 *
 * splab reaches a container through "docker exec", whose round trip is longer
 * than many queries.  So it sends a whole sample in one message of its own
 * type, and this program plays it over the Unix socket under a local clock.
 * All other messages pass through.  play.go defines the message.
 *
 * One byte is written on connecting, to tell success from failure.
 *
 *-------------------------------------------------------------------------
 */
#define _GNU_SOURCE

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define PLAY_MESSAGE	'!'
#define HEADER_SIZE		5		/* a type, and a length that counts itself */
#define CHUNK_SIZE		65536
#define SETTLE_NS		200000

#define Min(a, b)		((a) < (b) ? (a) : (b))

/* Bytes that were read; those from start to end are not yet used. */
typedef struct Buffer
{
	char	   *data;
	size_t		start;
	size_t		end;
	size_t		size;
} Buffer;

/* What a backend and this process have used; see usage in stolen.go. */
typedef struct Usage
{
	uint64_t	backend_running;
	uint64_t	backend_queued;
	uint64_t	own_running;
	uint64_t	own_queued;
	uint64_t	child_faults;
} Usage;

/* See relayReply in play.go. */
typedef struct Reply
{
	uint64_t	took;
	uint64_t	done;
	uint64_t	reads;
	Usage		before;
	Usage		after;
} Reply;

static int	backend;
static uint64_t reads;
static Buffer from_client;
static Buffer from_backend;
static volatile sig_atomic_t playing;

/* The part of a request that the backend's socket has not yet had room for. */
static const char *unsent;
static size_t unsent_length;

static void
die(const char *what)
{
	fprintf(stderr, "%s: %s\n", what, strerror(errno));
	exit(1);
}

static uint32_t
get_uint32(const char *bytes)
{
	uint32_t	value;

	memcpy(&value, bytes, sizeof(value));
	return be32toh(value);
}

static void
write_all(int fd, const char *bytes, size_t length)
{
	while (length > 0)
	{
		ssize_t		n = write(fd, bytes, length);

		if (n < 0)
			die("write");
		bytes += n;
		length -= n;
	}
}

static size_t
buffered(const Buffer *buffer)
{
	return buffer->end - buffer->start;
}

/* Read once, with room for "wanted" unused bytes.  Exits at end of input. */
static void
read_more(int fd, Buffer *buffer, size_t wanted)
{
	ssize_t		n;

	if (buffer->size < wanted)
	{
		buffer->size = wanted;
		if ((buffer->data = realloc(buffer->data, wanted)) == NULL)
			die("realloc");
	}
	if (buffer->start > 0)
	{
		memmove(buffer->data, buffer->data + buffer->start, buffered(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	n = read(fd, buffer->data + buffer->end, buffer->size - buffer->end);
	reads++;
	if (n < 0)
		die("read");
	if (n == 0)
		exit(0);
	buffer->end += n;
}

/*
 * Send on until all is sent or the backend has something to say.  It may answer
 * each row of a COPY with a notice, and stops reading when nobody takes those.
 */
static void
send_until_answered(void)
{
	while (unsent_length > 0)
	{
		struct pollfd socket = {backend, POLLIN | POLLOUT, 0};
		ssize_t		n = send(backend, unsent, unsent_length, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (n >= 0)
		{
			unsent += n;
			unsent_length -= n;
		}
		else if (errno != EAGAIN)
			return;				/* the next read finds the backend's last words */
		else if (poll(&socket, 1, -1) > 0 && (socket.revents & ~POLLOUT))
			return;
	}
}

/* Wait for "length" bytes.  They are valid until the next read. */
static const char *
peek(int fd, Buffer *buffer, size_t length)
{
	while (buffered(buffer) < length)
	{
		send_until_answered();
		read_more(fd, buffer, length > CHUNK_SIZE ? length : CHUNK_SIZE);
	}
	return buffer->data + buffer->start;
}

/* Skim up to ReadyForQuery, passing on errors.  True if there were none. */
static bool
await_ready(void)
{
	bool		ok = true;
	char		type;

	do
	{
		const char *header = peek(backend, &from_backend, HEADER_SIZE);
		size_t		left = 1 + (size_t) get_uint32(header + 1);

		type = header[0];
		ok = ok && type != 'E';
		while (left > 0)
		{
			const char *bytes = peek(backend, &from_backend, 1);
			size_t		n = Min(left, buffered(&from_backend));

			if (type == 'E')
				write_all(STDOUT_FILENO, bytes, n);
			from_backend.start += n;
			left -= n;
		}
	} while (type != 'Z');
	return ok;
}

/*
 * Keep the backend and this process on one CPU.  The number comes from splab's
 * machine, so where the container lacks that CPU it takes the nearest below.
 * Pinning is an aid: where it cannot be done, it is not.
 */
static void
pin(pid_t backend_pid, int wanted)
{
	static int	pinned = -1;
	cpu_set_t	cpus;
	int			chosen = -1;

	/* The container's first process is never pinned. */
	if (wanted < 0 || wanted == pinned || sched_getaffinity(1, sizeof(cpus), &cpus) != 0)
		return;
	pinned = wanted;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
	{
		if (CPU_ISSET(cpu, &cpus) && (cpu <= wanted || chosen < 0))
			chosen = cpu;
	}
	CPU_ZERO(&cpus);
	CPU_SET(chosen, &cpus);
	if (sched_setaffinity(backend_pid, sizeof(cpus), &cpus) == 0)
		sched_setaffinity(0, sizeof(cpus), &cpus);
}

/*
 * Input during a sample means that splab has hung up.  Hearing of it by signal
 * keeps a poll() out of every timed round trip.
 */
static void
on_input(int signal_number)
{
	struct pollfd client = {STDIN_FILENO, POLLIN, 0};
	int			saved_errno = errno;

	(void) signal_number;
	if (playing && poll(&client, 1, 0) > 0)
		_exit(0);
	errno = saved_errno;
}

static uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t) now.tv_sec * 1000000000 + now.tv_nsec;
}

#define now_ns() clock_ns(CLOCK_MONOTONIC)

/* Read one number from a file of /proc/PID, by a format for fscanf(). */
static bool
read_number(uint64_t pid, const char *name, const char *format, uint64_t *number)
{
	char		path[64];
	FILE	   *file;
	bool		found;

	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/%s", pid, name);
	if ((file = fopen(path, "r")) == NULL)
		return false;
	found = fscanf(file, format, number) == 1;
	fclose(file);
	return found;
}

/* All zero, unless the kernel gives every figure. */
static Usage
read_usage(pid_t pid)
{
	Usage		used;
	uint64_t	postmaster;
	clockid_t	clock;

	if (!read_number(pid, "stat", "%*[^)]) %*s %" SCNu64, &postmaster) ||
		!read_number(postmaster, "stat", "%*[^)]) %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64, &used.child_faults) ||
		!read_number(pid, "schedstat", "%*s %" SCNu64, &used.backend_queued) ||
		!read_number(getpid(), "schedstat", "%*s %" SCNu64, &used.own_queued) ||
		clock_getcpuclockid(pid, &clock) != 0)
		return (Usage) {0};
	used.backend_running = clock_ns(clock);
	used.own_running = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return used;
}

/* Send 64-bit numbers to splab, which changes their byte order in place. */
static void
write_numbers(void *numbers, size_t size)
{
	for (uint64_t *number = numbers; (char *) number < (char *) numbers + size; number++)
		*number = htobe64(*number);
	write_all(STDOUT_FILENO, numbers, size);
}

/* Play the requests in a message's body, and answer with the time taken. */
static void
play(const char *body, const char *end)
{
	char		header[HEADER_SIZE] = {PLAY_MESSAGE};
	Reply		reply = {0};
	uint32_t	lap_count = get_uint32(body + 8);
	uint64_t   *laps = calloc(lap_count + 1, sizeof(uint64_t));
	uint32_t	length = htobe32(sizeof(length) + sizeof(reply) + lap_count * sizeof(uint64_t));
	uint64_t	start;
	uint64_t	lapped;

	if (laps == NULL)
		_exit(1);
	pin(get_uint32(body), (int32_t) get_uint32(body + 4));
	playing = true;
	on_input(SIGIO);

	/* Let the processes that delivered the message get off this CPU first. */
	for (start = now_ns(); now_ns() - start < SETTLE_NS;)
		sched_yield();

	reply.before = read_usage(get_uint32(body));
	reads = 0;
	start = lapped = now_ns();
	for (const char *request = body + 12; request < end; request += 4 + get_uint32(request))
	{
		bool		ok;

		unsent = request + 4;
		unsent_length = get_uint32(request);
		ok = await_ready();

		/* After an error in a COPY, the backend drops the rest of its data. */
		write_all(backend, unsent, unsent_length);
		unsent_length = 0;
		if (!ok)
			break;
		if (lap_count > 0)
		{
			uint64_t	now = now_ns();

			laps[reply.done % lap_count] += now - lapped;
			lapped = now;
		}
		reply.done++;
	}
	reply.took = now_ns() - start;
	reply.reads = reads;
	reply.after = read_usage(get_uint32(body));
	playing = false;

	memcpy(header + 1, &length, sizeof(length));
	write_all(STDOUT_FILENO, header, sizeof(header));
	write_numbers(&reply, sizeof(reply));
	write_numbers(laps, lap_count * sizeof(uint64_t));
	free(laps);
}

/*
 * Wait until either side is ready and move what can be moved.  At most "limit"
 * bytes go to the backend; returns how many did.  That send never blocks, as
 * the backend may itself be waiting for its output to be read.
 */
static size_t
shuttle(size_t limit)
{
	size_t		sendable = Min(limit, buffered(&from_client));
	ssize_t		sent = 0;
	struct pollfd fds[] = {
		{sendable > 0 ? -1 : STDIN_FILENO, POLLIN, 0},
		{backend, POLLIN | (sendable > 0 ? POLLOUT : 0), 0},
	};

	write_all(STDOUT_FILENO, from_backend.data + from_backend.start, buffered(&from_backend));
	from_backend.start = from_backend.end;

	if (poll(fds, 2, -1) < 0 && errno != EINTR)
		die("poll");
	if (fds[1].revents & ~POLLOUT)
		read_more(backend, &from_backend, CHUNK_SIZE);
	else if (fds[1].revents)
		sent = send(backend, from_client.data + from_client.start, sendable, MSG_DONTWAIT | MSG_NOSIGNAL);
	else if (fds[0].revents)
		read_more(STDIN_FILENO, &from_client, CHUNK_SIZE);

	/* If the backend has gone, the next read finds its last words. */
	if (sent < 0)
		return 0;
	from_client.start += sent;
	return sent;
}

int
main(int argc, char **argv)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct sigaction action = {.sa_handler = on_input, .sa_flags = SA_RESTART};
	size_t		passing;		/* what is left of the client's current message */

	if (argc != 2 || strlen(argv[1]) >= sizeof(address.sun_path))
	{
		fprintf(stderr, "usage: splab-relay SOCKET\n");
		return 2;
	}
	strcpy(address.sun_path, argv[1]);
	backend = socket(AF_UNIX, SOCK_STREAM, 0);
	if (backend < 0 || connect(backend, (struct sockaddr *) &address, sizeof(address)) != 0)
		die(argv[1]);

	sigaction(SIGIO, &action, NULL);
	fcntl(STDIN_FILENO, F_SETOWN, getpid());
	fcntl(STDIN_FILENO, F_SETFL, fcntl(STDIN_FILENO, F_GETFL) | O_ASYNC);
	write_all(STDOUT_FILENO, "+", 1);

	/* The startup message alone has no type. */
	passing = get_uint32(peek(STDIN_FILENO, &from_client, 4));
	for (;;)
	{
		if (passing == 0 && buffered(&from_client) >= HEADER_SIZE)
		{
			const char *message = from_client.data + from_client.start;

			passing = 1 + (size_t) get_uint32(message + 1);
			if (message[0] == PLAY_MESSAGE)
			{
				message = peek(STDIN_FILENO, &from_client, passing);
				play(message + HEADER_SIZE, message + passing);
				from_client.start += passing;
				passing = 0;
				continue;
			}
		}
		passing -= shuttle(passing);
	}
}
