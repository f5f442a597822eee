/*
 * The kernel empties the branch trace store in batches, and gives each batch to the thread that is
 * running then. It does not empty it at an exec, or at a switch between two threads that have
 * copies of the same events. A batch that may hold two threads' branches is a gap in both.
 */
#include "sampler.h"

static void mark_gap(struct sampler *sampler, uint32_t thread_id)
{
	sampler_write_loss(sampler, sampler_find_thread(sampler, thread_id), 0);
}

/* If the kernel empties the store at a switch, the batch comes between that switch's records. */
static void take_switch(struct sampler *sampler, struct branch_store *store, uint32_t thread_id,
			bool is_leaving)
{
	if (!is_leaving && store->left_by && store->left_by != thread_id) {
		mark_gap(sampler, store->left_by);
		store->is_mixed = true;
	}
	store->left_by = is_leaving ? thread_id : 0;
}

void sampler_store_notice(struct sampler *sampler, struct branch_store *store,
			  const struct perf_event_header *record)
{
	uint32_t thread_id = trailer_of(record)->thread_id;

	if (record->type == PERF_RECORD_SWITCH) {
		take_switch(sampler, store, thread_id, record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	} else if (record->type == PERF_RECORD_LOST) {
		/* The news of a switch may have been lost too. */
		store->is_mixed |= sampler->skips_store_at_switch && sampler->thread_count > 1;
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC &&
		   sampler_find_thread(sampler, thread_id)) {
		mark_gap(sampler, thread_id);
		store->is_mixed = true;
	}
}

/* The records of one batch have one time. */
bool sampler_store_is_mixed(struct sampler *sampler, struct branch_store *store,
			    const struct sample_start *sample)
{
	store->left_by = 0;
	if (store->is_mixed) {
		store->is_mixed = false;
		store->mixed_batch_ns = sample->time_ns;
		mark_gap(sampler, sample->thread_id);
	}
	return sample->time_ns == store->mixed_batch_ns;
}
