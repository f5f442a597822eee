/*
 * A game loop with a hitch: every 40th frame, the monsters all look for a new path at once.
 *
 *	tare record --timeline -o game.rec -- ./game
 *	tare report game.rec
 */
#include <stdio.h>
#include <string.h>
#include <tare_profile.h>

#define FRAMES 120
#define REPLAN_PERIOD 40
#define SIDE 128
#define PARTICLES 20000
#define MONSTERS 24

static struct particle {
	float x, y, speed_x, speed_y;
} particles[PARTICLES];
static unsigned char is_wall[SIDE * SIDE], screen[SIDE * SIDE];
static int monsters[MONSTERS], distances[MONSTERS][SIDE * SIDE];
static const int moves[] = { 1, -1, SIDE, -SIDE };

static int random_below(int limit)
{
	static unsigned seed = 1;

	seed = seed * 1103515245 + 12345;
	return (int)(seed >> 16) % limit;
}

static int random_floor(void)
{
	int cell;

	do
		cell = random_below(SIDE * SIDE);
	while (is_wall[cell]);
	return cell;
}

static void make_world(void)
{
	for (int cell = 0; cell < SIDE * SIDE; cell++)
		is_wall[cell] = cell < SIDE || cell >= SIDE * (SIDE - 1) || cell % SIDE == 0 ||
				random_below(5) == 0;
	for (int i = 0; i < MONSTERS; i++)
		monsters[i] = random_floor();
	for (int i = 0; i < PARTICLES; i++)
		particles[i] = (struct particle){ SIDE / 2.0F, SIDE / 2.0F,
						  (float)(random_below(200) - 100) / 100,
						  (float)(random_below(200) - 100) / 100 };
}

static void bounce(float *place, float *speed)
{
	if (*place + *speed < 0 || *place + *speed >= SIDE)
		*speed = -*speed;
	*place += *speed;
}

static void move_particles(void)
{
	TARE_REGION("physics");

	for (int i = 0; i < PARTICLES; i++) {
		bounce(&particles[i].x, &particles[i].speed_x);
		bounce(&particles[i].y, &particles[i].speed_y);
	}
}

/* Breadth first from the goal. Walls and cells that cannot be reached stay 0. */
static void find_path(int distance[SIDE * SIDE], int goal)
{
	TARE_REGION("find path");
	static int queue[SIDE * SIDE];
	int count = 0;

	memset(distance, 0, sizeof(int) * SIDE * SIDE);
	distance[queue[count++] = goal] = 1;
	for (int next = 0; next < count; next++) {
		for (int move = 0; move < 4; move++) {
			int cell = queue[next] + moves[move];

			if (!is_wall[cell] && !distance[cell])
				distance[queue[count++] = cell] = distance[queue[next]] + 1;
		}
	}
}

static void move_monsters(int frame)
{
	TARE_REGION("ai");

	for (int i = 0; i < MONSTERS; i++) {
		const int *distance = distances[i];
		int here = monsters[i];

		if (frame % REPLAN_PERIOD == REPLAN_PERIOD / 2)
			find_path(distances[i], random_floor());
		for (int move = 0; move < 4 && distance[here] > 1; move++)
			if (distance[here + moves[move]] == distance[here] - 1)
				monsters[i] = here + moves[move];
	}
}

static void draw(void)
{
	TARE_REGION("draw");

	memcpy(screen, is_wall, sizeof(screen));
	for (int i = 0; i < PARTICLES; i++)
		screen[(int)particles[i].y * SIDE + (int)particles[i].x] = '.';
	for (int i = 0; i < MONSTERS; i++)
		screen[monsters[i]] = 'M';
}

int main(void)
{
	int lit = 0;

	make_world();
	tare_frame();
	for (int frame = 0; frame < FRAMES; frame++) {
		move_particles();
		move_monsters(frame);
		draw();
		tare_frame();
	}
	for (int cell = 0; cell < SIDE * SIDE; cell++)
		lit += screen[cell] != 0;
	printf("%d frames; %d cells are lit in the last\n", FRAMES, lit);
	return 0;
}
