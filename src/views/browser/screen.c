#include "views/browser/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "views/heat.h"

#define SHIFT_STEP 16
#define ESCAPE_DELAY_MS 25
/* The window's size is checked this often, whether or not a signal has told of a change. */
#define WAIT_MS 500
#define KEY_TIMEOUT (KEY_MAX + 1)
#define CONTROL(letter) ((letter)&0x1f)
#define DELETE 0x7f

enum colour {
	COLOUR_HOT = 1,
	COLOUR_WARM,
};

struct screen {
	bool (*has_ended)(void *context);
	void *context;
	SCREEN *terminal;
	struct page_line line;
};

struct error *screen_open(struct screen **screen)
{
	TRY_ALLOC(*screen = calloc(1, sizeof(**screen)));
	(*screen)->terminal = newterm(NULL, stdout, stdin);
	if (!(*screen)->terminal)
		return error_create(ERROR_UNSUPPORTED,
				    "the terminal in $TERM is not known; use --stdio");
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	if (has_colors() && start_color() == OK && use_default_colors() == OK) {
		init_pair(COLOUR_HOT, COLOR_RED, -1);
		init_pair(COLOUR_WARM, COLOR_GREEN, -1);
	}
	return NULL;
}

void screen_close(struct screen **screen)
{
	if (!*screen)
		return;
	if ((*screen)->terminal) {
		endwin();
		delscreen((*screen)->terminal);
	}
	buffer_deinit(&(*screen)->line.text);
	free(TAKE(*screen));
}

/* Whatever the locale cannot show becomes a question mark. */
static wchar_t next_character(const char **text, const char *end)
{
	wchar_t character;
	size_t length = mbrtowc(&character, *text, end - *text, &(mbstate_t){});

	if (length == 0 || length > (size_t)(end - *text)) {
		++*text;
		return L'?';
	}
	*text += length;
	return wcwidth(character) > 0 ? character : L'?';
}

static attr_t heat_attribute(double percent)
{
	enum heat heat = heat_of(percent);

	if (heat == HEAT_HOT)
		return COLOR_PAIR(COLOUR_HOT);
	return heat == HEAT_WARM ? COLOR_PAIR(COLOUR_WARM) : A_NORMAL;
}

/* Fills row `y`. A selected line is all in its own attribute. */
static void draw_line(int y, const struct page_line *line, size_t shift, attr_t attribute)
{
	const char *start = line->text.data ?: "", *end = start + line->text.size;
	size_t x = 0;

	mvhline(y, 0, ' ' | attribute, COLS);
	for (const char *at = start; at < end;) {
		size_t index = at - start;
		bool heated = !attribute && index >= line->heat_start && index < line->heat_end;
		wchar_t character = next_character(&at, end);
		size_t width = wcwidth(character);

		if (x + width > shift + COLS)
			break;
		attrset(heated ? heat_attribute(line->percent) : attribute);
		if (x >= shift)
			mvaddnwstr(y, (int)(x - shift), &character, 1);
		x += width;
	}
	attrset(A_NORMAL);
}

static struct page_line *blank_line(struct screen *screen)
{
	screen->line = (struct page_line){ .text = screen->line.text };
	screen->line.text.size = 0;
	return &screen->line;
}

static void draw_text(struct screen *screen, int y, const char *text, size_t shift,
		      attr_t attribute)
{
	buffer_string(&blank_line(screen)->text, text);
	draw_line(y, &screen->line, shift, attribute);
}

static int first_list_row(const struct page *page)
{
	return page->heading ? 2 : 1;
}

static size_t list_height(const struct page *page)
{
	return MAX(LINES - first_list_row(page) - 1, 1);
}

static void keep_cursor_in_view(const struct page *page)
{
	struct cursor_position *position = page->position;
	size_t height = list_height(page), last_top = page->count - MIN(page->count, height);

	position->selected = MIN(position->selected, page->count - !!page->count);
	if (page->hides_cursor)
		position->top = position->selected = MIN(position->selected, last_top);
	position->top = MIN(position->top, MIN(position->selected, last_top));
	if (position->selected >= position->top + height)
		position->top = position->selected - height + 1;
}

static void draw_page(struct screen *screen, const struct page *page)
{
	const struct cursor_position *position = page->position;
	int y = first_list_row(page);

	keep_cursor_in_view(page);
	erase();
	draw_text(screen, 0, page->title, 0, A_REVERSE);
	if (page->heading)
		draw_text(screen, 1, page->heading, position->shift, A_BOLD);
	if (!page->count && page->when_empty)
		draw_text(screen, y, page->when_empty, 0, A_NORMAL);
	for (size_t i = position->top; i < page->count && y < LINES - 1; i++, y++) {
		bool selected = i == position->selected && !page->hides_cursor;

		page->write(page->context, i, blank_line(screen));
		draw_line(y, &screen->line, position->shift, selected ? A_REVERSE : A_NORMAL);
	}
	draw_text(screen, LINES - 1, page->foot, 0, A_REVERSE);
}

/* ncurses loses a SIGWINCH that comes while it handles an earlier one, so the terminal is asked. */
static bool has_resized(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row || !size.ws_col ||
	    !is_term_resized(size.ws_row, size.ws_col))
		return false;
	return resize_term(size.ws_row, size.ws_col) == OK;
}

void screen_watch(struct screen *screen, bool (*has_ended)(void *context), void *context)
{
	screen->has_ended = has_ended;
	screen->context = context;
}

/* Gives ERR if the terminal is gone. */
static int read_key(const struct screen *screen, int timeout_ms)
{
	int key;

	timeout(timeout_ms ? MIN(timeout_ms, WAIT_MS) : WAIT_MS);
	do {
		if (screen->has_ended && screen->has_ended(screen->context))
			return ERR;
		refresh();
		if (has_resized()) {
			key = KEY_RESIZE;
			break;
		}
		errno = 0;
		key = getch();
		if (key == ERR && timeout_ms && !errno && isatty(STDIN_FILENO))
			return KEY_TIMEOUT;
	} while (key == ERR && (errno == EINTR || (!errno && isatty(STDIN_FILENO))));
	/* What was drawn for another size may have wrapped, so nothing on the terminal is known. */
	if (key == KEY_RESIZE || key == CONTROL('L'))
		clearok(curscr, true);
	return key;
}

static void step_back(size_t *value, size_t step)
{
	*value -= MIN(*value, step);
}

static bool follow_movement(const struct page *page, int key)
{
	struct cursor_position *position = page->position;
	size_t height = list_height(page);

	if (key == KEY_UP || key == 'k') {
		step_back(&position->selected, 1);
	} else if (key == KEY_DOWN || key == 'j') {
		position->selected++;
	} else if (key == KEY_PPAGE) {
		step_back(&position->selected, height);
		step_back(&position->top, height);
	} else if (key == KEY_NPAGE || key == ' ') {
		position->selected += height;
		position->top += height;
	} else if (key == KEY_HOME || key == 'g') {
		position->selected = 0;
	} else if (key == KEY_END || key == 'G') {
		position->selected = page->count;
	} else if (key == '<') {
		step_back(&position->shift, SHIFT_STEP);
	} else if (key == '>') {
		position->shift += SHIFT_STEP;
	} else {
		return key == CONTROL('L') || key == KEY_RESIZE;
	}
	return true;
}

static int translate(int key)
{
	switch (key) {
	case ERR:
		return SCREEN_CLOSED;
	case KEY_ENTER:
	case '\r':
		return SCREEN_ENTER;
	case KEY_LEFT:
		return SCREEN_LEFT;
	case KEY_RIGHT:
		return SCREEN_RIGHT;
	case KEY_BTAB:
		return SCREEN_BACK_TAB;
	case KEY_TIMEOUT:
		return SCREEN_TIMEOUT;
	case KEY_F(1):
		return '?';
	default:
		return key > UINT8_MAX ? SCREEN_OTHER : key;
	}
}

int screen_show(struct screen *screen, const struct page *page)
{
	int key;

	do {
		draw_page(screen, page);
		key = read_key(screen, page->timeout_ms);
	} while (follow_movement(page, key));
	return translate(key);
}

void screen_select(const struct page *page, size_t index)
{
	struct cursor_position *position = page->position;

	position->selected = index;
	if (index - position->top >= list_height(page))
		position->top = index - MIN(index, list_height(page) / 2);
}

static void write_help(void *lines, size_t index, struct page_line *line)
{
	buffer_printf(&line->text, "  %s", ((const char *const *)lines)[index]);
}

void screen_show_help(struct screen *screen, const char *const *lines, size_t count)
{
	screen_show(screen, &(struct page){
				    .title = "Keys",
				    .foot = "q back",
				    .count = count,
				    .write = write_help,
				    .context = (void *)lines,
				    .position = &(struct cursor_position){},
				    .hides_cursor = true,
			    });
}

static void erase_character(struct buffer *text)
{
	const u8 continuation_mask = 0xc0, continuation = 0x80;

	while (text->size && ((u8)text->data[--text->size] & continuation_mask) == continuation)
		continue;
}

bool screen_prompt(struct screen *screen, const struct page *page, const char *prompt,
		   struct buffer *text)
{
	for (;;) {
		draw_page(screen, page);
		buffer_printf(&blank_line(screen)->text, "%s%s_", prompt, buffer_terminate(text));
		draw_line(LINES - 1, &screen->line, 0, A_BOLD);

		int key = read_key(screen, 0), meaning = translate(key);

		if (meaning == SCREEN_ENTER || meaning == SCREEN_ESCAPE || meaning == SCREEN_CLOSED)
			return meaning == SCREEN_ENTER;
		if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
			erase_character(text);
		else if (key == CONTROL('U'))
			text->size = 0;
		else if (key >= ' ' && key <= UINT8_MAX)
			buffer_char(text, (char)key);
	}
}
