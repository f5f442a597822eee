#include "queue.h"

static uint32_t place_after(const struct queue *queue, uint32_t place)
{
	return place + 1 == queue->places ? 0 : place + 1;
}

void queue_put(struct queue *queue, const union driver_record *record)
{
	uint32_t next = place_after(queue, queue->head);

	if (next == __atomic_load_n(&queue->tail, __ATOMIC_ACQUIRE)) {
		__atomic_store_n(&queue->lost, queue->lost + (queue->lost != UINT32_MAX),
				 __ATOMIC_RELAXED);
		if (!queue->keeps_latest)
			return;
		queue->tail = place_after(queue, next);
	}
	queue->records[queue->head] = *record;
	__atomic_store_n(&queue->head, next, __ATOMIC_RELEASE);
}

bool queue_take(struct queue *queue, union driver_record *record)
{
	if (queue->tail == __atomic_load_n(&queue->head, __ATOMIC_ACQUIRE))
		return false;
	*record = queue->records[queue->tail];
	__atomic_store_n(&queue->tail, place_after(queue, queue->tail), __ATOMIC_RELEASE);
	return true;
}
