/* libpfm4's names on a processor with two kinds of core. The codes are those of Intel's tables. */
#include "checks.h"
#include "stand_in.h"

#define PERF "backend=perf,rdpmc=off"

/* A code of 0 says that this kind of core lacks the event. */
static void assert_codes(const char *name, uint64_t big_code, uint64_t atom_code)
{
	const uint64_t codes[CORE_KINDS] = { big_code, atom_code };
	const uint32_t types[CORE_KINDS] = { STAND_IN_CORE_TYPE, STAND_IN_ATOM_TYPE };
	uint32_t position = 0;

	stand_in_reset();
	stand_in.is_hybrid = true;
	stand_in.paranoid = 1;

	tare *set = open_set(name, PERF);
	for (enum core_kind core = CORE_BIG; core < CORE_KINDS; core++) {
		stand_in_migrate(core);
		tare_begin(set);
		stand_in_work(1000, 1000000);
		tare_end();
		if (!codes[core]) {
			assert_not_counted(set, 0, "core");
			continue;
		}
		assert_non_null(stand_in_attribute(position));
		assert_int_equal(stand_in_attribute(position)->type, types[core]);
		assert_int_equal(stand_in_attribute(position++)->config, codes[core]);
	}
	assert_null(stand_in_attribute(position));
	tare_close(set);
}

static void each_kind_of_core_gets_its_own_code(void **state)
{
	(void)state;
	assert_codes("BR_INST_RETIRED:COND", 0x11c4, 0x7ec4);
	assert_codes("BR_INST_RETIRED:COND:uk", 0x11c4, 0x7ec4);
}

static void a_name_may_be_of_only_one_kind(void **state)
{
	(void)state;
	assert_codes("BR_INST_RETIRED:COND_NTAKEN", 0x10c4, 0);
	assert_codes("BR_INST_RETIRED:INDIRECT_CALL", 0, 0xfbc4);
	assert_codes("adl_grt::BR_INST_RETIRED:COND", 0, 0x7ec4);
	assert_refused("BR_INST_RETIRED:NONE", PERF, TARE_EINVAL, "invalid event attribute");
}

static void an_architectural_name_is_of_every_kind(void **state)
{
	(void)state;
	assert_codes("LLC_MISSES", 0x412e, 0x412e);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_core_gets_its_own_code),
		cmocka_unit_test(a_name_may_be_of_only_one_kind),
		cmocka_unit_test(an_architectural_name_is_of_every_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
