/* Carrying out a plan, pausing it, and putting everything back. */
#include "internal.h"

int pmu_halt(const struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;
	int error = 0;

	for (uint32_t i = session->writes_done; i-- > plan->first_run_write;) {
		const struct pmu_write *write = &plan->writes[i];

		if (write->run_bits &&
		    pmu_restore(session->port, write, write->value & ~write->run_bits))
			error = PMU_EPORT;
	}
	return error;
}

int pmu_run(const struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;

	for (uint32_t i = plan->first_run_write; i < session->writes_done; i++)
		if (plan->writes[i].run_bits &&
		    pmu_restore(session->port, &plan->writes[i], plan->writes[i].value))
			return PMU_EPORT;
	return 0;
}

/* The state changes first, so that an interrupt in between finishes the job the same way. */
int pmu_pause(struct pmu_session *session)
{
	if (session->state == PMU_STOPPED)
		return PMU_ESTOPPED;
	session->state = PMU_PAUSED;
	return pmu_halt(session);
}

int pmu_resume(struct pmu_session *session)
{
	if (session->state == PMU_STOPPED)
		return PMU_ESTOPPED;
	session->state = PMU_RUNNING;
	return pmu_run(session);
}

int pmu_while_paused(struct pmu_session *session, int (*call)(struct pmu_session *, void *),
		     void *argument)
{
	if (session->state != PMU_RUNNING)
		return session->state == PMU_PAUSED ? call(session, argument) : PMU_ESTOPPED;

	int result = pmu_pause(session);
	if (!result)
		result = call(session, argument);

	int error = pmu_resume(session);
	return error ? error : result;
}

static bool is_first_of_its_register(const struct pmu_plan *plan, uint32_t index)
{
	for (uint32_t i = 0; i < index; i++)
		if (plan->writes[i].space == plan->writes[index].space &&
		    plan->writes[i].address == plan->writes[index].address)
			return false;
	return true;
}

/* Backwards, so that nothing runs while what it depends on is being taken away. */
static int undo(struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;

	session->state = PMU_STOPPED;

	int error = pmu_halt(session);
	for (; session->writes_done; session->writes_done--) {
		uint32_t i = session->writes_done - 1;

		if (is_first_of_its_register(plan, i) &&
		    pmu_restore(session->port, &plan->writes[i], session->saved[i]))
			error = PMU_EPORT;
	}
	return error;
}

static int save_registers(struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;

	for (uint32_t i = 0; i < plan->write_count; i++) {
		const struct pmu_write *write = &plan->writes[i];
		uint64_t *saved = &session->saved[i];

		if (write->role == PMU_ROLE_ACKNOWLEDGE)
			*saved = write->value;
		else if (pmu_read_register(session->port, write, saved))
			return PMU_EPORT;
		/* Some CPUs read junk above a counter's width, which a write must not have. */
		if (write->role == PMU_ROLE_LOAD)
			*saved &= R_LOW_BITS(pmu_is_fixed(write->counter)
						     ? plan->caps->fixed_width_bits
						     : plan->caps->general_width_bits);
	}
	return 0;
}

/* Someone may have come since the probe. The LVT entry can be shared, if both want the same. */
static int check_still_free(const struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;
	const struct pmu_write *lvt = pmu_find_write(plan, PMU_ROLE_LVT);
	struct pmu_usage usage;

	if (pmu_find_usage(plan->caps, session->port, &usage))
		return PMU_EPORT;
	if (usage.counters & plan->needs.counters ||
	    (usage.debug_store && plan->needs.debug_store) ||
	    (usage.branch_recording && plan->needs.branch_recording) ||
	    (usage.interrupt && lvt &&
	     (session->saved[lvt - plan->writes] ^ lvt->value) & lvt->mask & ~R_LVT_MASK))
		return PMU_EBUSY;
	return 0;
}

static int write_until(struct pmu_session *session, uint32_t end)
{
	while (session->writes_done < end) {
		/* Counted first, since an interrupt can come as soon as the write is done. */
		const struct pmu_write *write = &session->plan->writes[session->writes_done++];

		if (pmu_apply(session->port, write, write->value))
			return PMU_EPORT;
	}
	return 0;
}

/* The bits of a write that must still read as written while the session runs. */
static uint64_t lasting_bits(const struct pmu_write *write)
{
	bool is_choice = write->role == PMU_ROLE_SELECT || write->role == PMU_ROLE_MERGE ||
			 write->role == PMU_ROLE_FIXED_CONTROL || write->role == PMU_ROLE_CESR ||
			 write->role == PMU_ROLE_ESCR;

	return is_choice ? write->mask : write->run_bits;
}

static int check_writes(const struct pmu_session *session, uint32_t first, uint32_t end,
			int error_if_changed)
{
	for (uint32_t i = first; i < end; i++) {
		const struct pmu_write *write = &session->plan->writes[i];
		uint64_t value = write->value;

		if (lasting_bits(write) && pmu_read_register(session->port, write, &value))
			return PMU_EPORT;
		if ((value ^ write->value) & lasting_bits(write))
			return error_if_changed;
	}
	return 0;
}

int pmu_verify(const struct pmu_session *session)
{
	if (session->state != PMU_RUNNING)
		return PMU_ESTOPPED;
	return check_writes(session, 0, session->plan->first_trace_write, PMU_ETAKEN);
}

static int carry_out(struct pmu_session *session)
{
	const struct pmu_plan *plan = session->plan;
	int error = write_until(session, plan->first_run_write);

	if (!error)
		error = pmu_lbr_clear(session);
	if (error)
		return error;
	session->state = PMU_RUNNING;
	error = write_until(session, plan->first_trace_write);
	/* Calibration would use up periods, and it comes before tracing so as not to be traced. */
	if (!error && !plan->sampled_counters && !(plan->request->flags & PMU_NO_CALIBRATION))
		error = pmu_calibrate(session);
	if (!error)
		error = write_until(session, plan->write_count);
	if (error)
		return error;
	/* Hypervisors that offer counters often drop the writes that turn tracing on. */
	return check_writes(session, plan->first_trace_write, plan->write_count,
			    plan->request->bts.mode ? PMU_ENOBTS : PMU_ENOLBR);
}

int pmu_start(struct pmu_session *session, const struct pmu_port *port, const struct pmu_plan *plan)
{
	pmu_zero(session, sizeof(*session));
	if (!plan->caps)
		return PMU_EINVAL;
	session->port = port;
	session->plan = plan;

	int error = save_registers(session);
	if (!error)
		error = check_still_free(session);
	if (error)
		return error;
	pmu_bts_prepare(plan);
	pmu_arm_periods(session);
	error = carry_out(session);
	if (error)
		undo(session);
	return error;
}

int pmu_stop(struct pmu_session *session)
{
	if (session->state == PMU_STOPPED)
		return 0;
	/* An overflow just before the halt may still be on its way. */
	session->expects_echo = session->plan->sampled_counters ||
				session->plan->request->bts.mode == PMU_BTS_INTERRUPT;

	int error = undo(session);
	pmu_bts_empty(session);
	return error;
}
