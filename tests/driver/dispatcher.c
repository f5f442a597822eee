/* The dispatcher on the model, natively and under sanitizers: its rules, then random requests. */
#include "../support/seeded.h"
#include "model/model.h"
#include "model_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define CPUS 3u
#define CLIENTS 4u
#define ROUNDS 1000u
#define STEPS 120u
/* What fresh memory holds. No reply may have a word of it. */
#define STALE 0xa5
#define STALE_WORD 0xa5a5a5a5u
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static struct driver_host host;
static struct driver driver;
static struct driver_client clients[CLIENTS];
static uint32_t allocations, allocations_until_failure;
static bool is_locked;

static union {
	int32_t error;
	struct driver_facts facts;
	struct driver_placement placement;
	struct driver_counts counts;
	struct {
		struct driver_batch batch;
		union {
			struct driver_sample samples[1500];
			struct driver_branch branches[1500];
		};
	};
} reply;

static void *allocate(size_t bytes)
{
	if (allocations_until_failure && !--allocations_until_failure)
		return NULL;

	void *memory = malloc(bytes);
	assert_non_null(memory);
	allocations++;
	return memset(memory, STALE, bytes < 1u << 16 ? bytes : 1u << 16);
}

static void release(void *memory)
{
	assert_non_null(memory);
	allocations--;
	free(memory);
}

static void lock(void)
{
	assert_false(is_locked);
	is_locked = true;
}

static void unlock(void)
{
	assert_true(is_locked);
	is_locked = false;
}

static void run_on(uint32_t cpu, void (*function)(void *), void *argument)
{
	assert_true(cpu < CPUS);
	function(argument);
}

static struct order_reply order(enum order_kind kind, uint32_t cpu, uint32_t amount)
{
	struct order_reply result;

	model_host_obey(&(struct order){ kind, cpu, amount, "" }, &result);
	return result;
}

static void become(const char *profile, uint32_t flags)
{
	struct order reset = { ORDER_RESET, 0, flags, "" };
	struct order_reply result;

	memcpy(reset.profile, profile, strlen(profile));
	model_host_obey(&reset, &result);
	assert_false(result.has_failed);
}

static void reopen(uint32_t client)
{
	driver_close(&clients[client]);
	clients[client] = (struct driver_client){ .driver = &driver };
}

/* Ends every test, and every round of the random one. */
static int check_all_is_put_back(void **unused)
{
	(void)unused;
	for (uint32_t i = 0; i < CLIENTS; i++)
		reopen(i);

	struct order_reply seen = order(ORDER_INSPECT, 0, 0);
	assert_int_equal(seen.changed, 0);
	assert_int_equal(seen.faults, 0);
	assert_int_equal(seen.offences, 0);
	assert_false(seen.is_claimed || seen.is_hooked || is_locked);
	assert_int_equal(allocations, 1);
	allocations_until_failure = 0;
	become("core2", 0);
	return 0;
}

/* Through a buffer of exactly the size that Windows would make. The answer is left in `reply`. */
static enum driver_outcome send(uint32_t client, uint32_t code, const void *input,
				size_t input_bytes, size_t output_bytes)
{
	size_t bytes = input_bytes > output_bytes ? input_bytes : output_bytes;
	char *buffer = bytes ? memset(malloc(bytes), STALE, bytes) : NULL;
	struct driver_message message = { code, buffer, input_bytes, output_bytes, 1 };

	if (input_bytes)
		memcpy(buffer, input, input_bytes);

	enum driver_outcome outcome = driver_dispatch(&clients[client], &message);
	assert_true(message.written_bytes <= output_bytes);
	assert_int_equal(message.written_bytes != 0, outcome == DRIVER_ANSWERED);
	memset(&reply, 0, sizeof(reply));
	if (buffer)
		memcpy(&reply, buffer, message.written_bytes);
	for (size_t i = 0; i < message.written_bytes / sizeof(uint32_t); i++)
		assert_int_not_equal(((const uint32_t *)&reply)[i], STALE_WORD);
	free(buffer);
	return outcome;
}

static int ask(uint32_t client, uint32_t code)
{
	assert_int_equal(send(client, code, NULL, 0, sizeof(reply)), DRIVER_ANSWERED);
	return reply.error;
}

static int start(uint32_t client, struct driver_setup setup)
{
	assert_int_equal(send(client, DRIVER_START, &setup, sizeof(setup), sizeof(reply)),
			 DRIVER_ANSWERED);
	return reply.error;
}

static struct driver_setup counting(uint32_t cpu)
{
	return (struct driver_setup){ .cpu = cpu,
				      .event_count = 2,
				      .events = { { PMU_INSTRUCTIONS, PMU_KERNEL, 0, 0 },
						  { PMU_BRANCHES, PMU_USER, 0, 0 } } };
}

static struct driver_setup sampling(uint32_t rings, uint32_t capacity)
{
	return (struct driver_setup){ .event_count = 1,
				      .sample_capacity = capacity,
				      .events = { { PMU_INSTRUCTIONS, rings, 0, 1000 } } };
}

static struct driver_setup tracing(enum driver_trace trace, uint32_t capacity)
{
	return (struct driver_setup){ .trace = trace, .branch_capacity = capacity };
}

static void counts_are_of_the_owned_cpu_and_the_ring(void **unused)
{
	(void)unused;
	assert_int_equal(start(0, counting(1)), 0);
	order(ORDER_LOOP, 1, 1000);
	order(ORDER_LOOP, 0, 77);
	assert_int_equal(ask(0, DRIVER_READ), 0);
	assert_int_equal(reply.counts.cpu, 1);
	assert_int_equal(reply.counts.counts[0], 0);
	assert_int_equal(reply.counts.counts[1], 1000);
	order(ORDER_KERNEL_LOOP, 1, 10);
	assert_int_equal(ask(0, DRIVER_STOP), 0);
	assert_int_equal(reply.counts.counts[0], 2 * 10 + 1);
	assert_int_equal(reply.counts.counts[1], 1000 + 1);
}

static void a_cpu_has_one_owner_and_a_handle_one_cpu(void **unused)
{
	(void)unused;
	assert_int_equal(ask(0, DRIVER_READ), DRIVER_ENOTSTARTED);
	assert_int_equal(start(0, counting(0)), 0);
	assert_int_equal(start(1, counting(0)), DRIVER_EOWNED);
	assert_int_equal(ask(1, DRIVER_STOP), DRIVER_ENOTSTARTED);
	assert_int_equal(start(0, counting(1)), DRIVER_ESTARTED);
	assert_int_equal(start(1, counting(1)), 0);
	driver_close(&clients[0]);
	assert_int_equal(send(0, DRIVER_READ, NULL, 0, sizeof(reply)), DRIVER_CLOSED);
	assert_true(order(ORDER_INSPECT, 0, 0).is_claimed);
	assert_int_equal(start(2, counting(0)), 0);
}

static void every_bit_of_a_setup_is_checked(void **unused)
{
	/* CPU 1 or 2, the flag, ids 1 to 0, 3 or 5, and 5 to 4 or 1, and both rings. */
	const uint32_t harmless = 2 + 1 + 3 + 2 + 2;
	uint32_t accepted = 0;

	(void)unused;
	for (size_t bit = 0; bit < 8 * sizeof(struct driver_setup); bit++) {
		struct driver_setup setup = counting(0);

		((uint8_t *)&setup)[bit / 8] ^= (uint8_t)(1u << bit % 8);
		assert_int_equal(send(0, DRIVER_CHECK, &setup, sizeof(setup), sizeof(reply)),
				 DRIVER_ANSWERED);
		accepted += !reply.error;
	}
	assert_int_equal(accepted, harmless);
}

static void a_raw_code_is_only_an_event(void **unused)
{
	/* From the manual: event and mask, edge, invert, and the counter mask. */
	const uint64_t fields = 0xffffu | 1u << 18 | 1u << 23 | 0xff000000u;

	(void)unused;
	become("nehalem", 0);
	for (uint32_t bit = 0; bit < 64; bit++) {
		struct driver_setup setup = counting(0);

		setup.events[1] =
			(struct driver_event){ DRIVER_RAW_EVENT, PMU_USER, 0xc4 | 1ull << bit, 0 };
		assert_int_equal(start(0, setup), fields >> bit & 1 ? 0 : PMU_ECODE);
		reopen(0);
	}
}

static void samples_hide_the_kernel_and_losses_are_counted(void **unused)
{
	(void)unused;
	assert_int_equal(start(0, sampling(PMU_USER | PMU_KERNEL, 7)), 0);
	order(ORDER_LOOP, 0, 2500);
	order(ORDER_KERNEL_LOOP, 0, 2500);
	assert_int_equal(ask(0, DRIVER_TAKE_SAMPLES), 0);
	assert_int_equal(reply.batch.count, 7);
	assert_int_equal(reply.batch.lost, 3);
	for (uint32_t i = 0; i < 7; i++)
		assert_int_equal(reply.samples[i].address,
				 i < 5 ? LOOP_TOP : DRIVER_KERNEL_ADDRESS);
}

static void a_trace_hides_the_kernel(void **unused)
{
	(void)unused;
	assert_int_equal(start(0, tracing(DRIVER_TRACE_ALL, 100)), 0);
	order(ORDER_KERNEL_LOOP, 0, 50);
	assert_int_equal(ask(0, DRIVER_TAKE_BRANCHES), 0);
	assert_in_range(reply.batch.count, 1, 2);
	for (uint32_t i = 0; i < reply.batch.count; i++)
		assert_int_equal(reply.branches[i].from ^ reply.branches[i].to,
				 LOOP_TOP ^ DRIVER_KERNEL_ADDRESS);
}

static void the_hosts_refusals_are_passed_on(void **unused)
{
	(void)unused;
	become("core2", HOST_ISOLATES);
	assert_int_equal(start(0, tracing(DRIVER_TRACE_LATEST, 10)), DRIVER_EISOLATION);
	become("core2", HOST_REFUSES_CLAIM);
	assert_int_equal(start(0, counting(0)), DRIVER_ECLAIMED);
	become("core2", HOST_REFUSES_HOOK);
	assert_int_equal(start(0, sampling(PMU_USER, 1)), DRIVER_ENOHOOK);
	become("zen3", HOST_DROPS_WRITES);
	assert_int_equal(start(0, counting(0)), PMU_ENOPMU);
	assert_int_equal(reply.placement.absence, PMU_WRITES_DROPPED);
}

static void counters_that_were_reset_give_no_count(void **unused)
{
	(void)unused;
	assert_int_equal(start(0, counting(0)), 0);
	order(ORDER_SLEEP, 0, 0);
	assert_int_equal(ask(0, DRIVER_READ), PMU_ETAKEN);
	assert_int_equal(ask(0, DRIVER_STOP), PMU_ETAKEN);
}

static struct driver_setup random_setup(void)
{
	static const uint32_t edges[] = {
		0, 1, 16, 17, 999, 1u << 16, (1u << 20) + 1, 1u << 31, ~0u
	};
	struct driver_setup setup = { .cpu = pick(CPUS), .flags = pick(2), .event_count = pick(4) };

	for (uint32_t i = 0; i < setup.event_count; i++) {
		bool is_raw = !pick(4);

		setup.events[i] = (struct driver_event){ is_raw ? DRIVER_RAW_EVENT
								: pick(DRIVER_NAMED_EVENTS),
							 1 + pick(3), is_raw ? pick(1u << 16) : 0,
							 pick(4) ? 0 : 1024u << pick(3) };
		if (setup.events[i].period)
			setup.sample_capacity = 1 + pick(6);
	}
	if (!setup.event_count || !pick(4)) {
		setup.trace = 1 + pick(2);
		setup.branch_capacity = 1 + pick(2000);
	}
	/* The fields that matter most come first. */
	if (!pick(4))
		((uint32_t *)&setup)[pick(1 + pick(sizeof(setup) / 4))] =
			edges[pick(LENGTH(edges))];
	return setup;
}

/* Mostly the right one. */
static size_t random_length(size_t right)
{
	if (pick(8))
		return right;
	return pick(2) ? pick(2 * sizeof(struct driver_setup)) : right + pick(3) - (right != 0);
}

/* Gives a bit for each request that succeeded. */
static uint32_t send_at_random(uint32_t client)
{
	static const size_t lengths[][2] = { { 4, 32 },	 { 408, 144 }, { 408, 144 }, { 0, 136 },
					     { 0, 136 }, { 0, 16 },    { 0, 16 } };
	const struct driver_setup input[3] = { random_setup(), random_setup() };
	uint32_t function = pick(LENGTH(lengths));
	uint32_t noise = pick(16) ? 0 : 1u << (pick(29) + 5) % 32;
	size_t input_bytes = random_length(lengths[function][0]);
	size_t output_bytes =
		random_length(lengths[function][1] + (pick(2) ? 0 : pick(sizeof(reply) / 2)));
	bool is_well_formed = !noise && input_bytes == lengths[function][0] &&
			      output_bytes >= lengths[function][1];
	bool is_closed = clients[client].is_closed;
	enum driver_outcome outcome =
		send(client, DRIVER_CODE(function) ^ noise, input, input_bytes, output_bytes);

	assert_int_equal(outcome == DRIVER_ANSWERED, is_well_formed && !is_closed);
	for (uint32_t i = 0; function >= 5 && i < reply.batch.count; i++)
		assert_true(reply.branches[i].from <= HOST_USER_LIMIT ||
			    reply.branches[i].from == DRIVER_KERNEL_ADDRESS);
	return outcome == DRIVER_ANSWERED && !reply.error ? 1u << function : 0;
}

static void random_requests_leave_nothing_behind(void **unused)
{
	uint32_t profiles = 0, succeeded = 0;

	while (model_profile_name(profiles + 1))
		profiles++;
	for (uint32_t round = 0; round < ROUNDS; round++) {
		become(model_profile_name(round % (profiles + 1)),
		       pick(4) ? HOST_ALLOWS_RDPMC : pick(32));
		for (uint32_t step = 0; step < STEPS; step++) {
			uint32_t client = pick(CLIENTS), choice = pick(40);

			if (choice == 0)
				driver_close(&clients[client]);
			else if (choice < 3)
				reopen(client);
			else if (choice == 3)
				allocations_until_failure = 1 + pick(4);
			else if (choice < 8)
				order(choice == 4 ? ORDER_KERNEL_LOOP : ORDER_LOOP, pick(CPUS),
				      pick(2000));
			else
				succeeded |= send_at_random(client);
		}
		check_all_is_put_back(unused);
	}
	assert_int_equal(succeeded, 0x7f);
}

#define TEST(function) cmocka_unit_test_teardown(function, check_all_is_put_back)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(counts_are_of_the_owned_cpu_and_the_ring),
		TEST(a_cpu_has_one_owner_and_a_handle_one_cpu),
		TEST(every_bit_of_a_setup_is_checked),
		TEST(a_raw_code_is_only_an_event),
		TEST(samples_hide_the_kernel_and_losses_are_counted),
		TEST(a_trace_hides_the_kernel),
		TEST(the_hosts_refusals_are_passed_on),
		TEST(counters_that_were_reset_give_no_count),
		TEST(random_requests_leave_nothing_behind),
	};

	host = (struct driver_host){ .cpu_count = CPUS,
				     .allocate = allocate,
				     .release = release,
				     .lock = lock,
				     .unlock = unlock,
				     .run_on = run_on };
	driver.host = &host;
	for (uint32_t i = 0; i < CLIENTS; i++)
		reopen(i);
	if (!model_host_open(&host, &driver))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	model_host_close();
	return failures;
}
