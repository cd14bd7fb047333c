/* Which fields `script` prints for each class of event, as chosen with -F. */
#pragma once

#include "formats/perfdata/recording.h"

#define FIELD_COMM BIT(0)
#define FIELD_PID BIT(1)
#define FIELD_TID BIT(2)
#define FIELD_CPU BIT(3)
#define FIELD_MISC BIT(4)
#define FIELD_TOD BIT(5)
#define FIELD_TIME BIT(6)
#define FIELD_PERIOD BIT(7)
#define FIELD_EVENT BIT(8)
#define FIELD_FLAGS BIT(9)
#define FIELD_TRACE BIT(10)
#define FIELD_SYNTH BIT(11)
#define FIELD_ADDR BIT(12)
#define FIELD_DATA_SRC BIT(13)
#define FIELD_WEIGHT BIT(14)
#define FIELD_INS_LAT BIT(15)
#define FIELD_RETIRE_LAT BIT(16)
#define FIELD_CGROUP BIT(17)
#define FIELD_CALLINDENT BIT(18)
#define FIELD_IP BIT(19)
#define FIELD_SYM BIT(20)
#define FIELD_SYMOFF BIT(21)
#define FIELD_DSO BIT(22)
#define FIELD_DSOFF BIT(23)
#define FIELD_SRCLINE BIT(24)
#define FIELD_IREGS BIT(25)
#define FIELD_UREGS BIT(26)
#define FIELD_BRSTACK BIT(27)
#define FIELD_BRSTACKSYM BIT(28)
#define FIELD_BRSTACKOFF BIT(29)
#define FIELD_BPF_OUTPUT BIT(30)
#define FIELD_INSNLEN BIT(31)
#define FIELD_INSN BIT(32)
#define FIELD_PHYS_ADDR BIT(33)
#define FIELD_DATA_PAGE_SIZE BIT(34)
#define FIELD_CODE_PAGE_SIZE BIT(35)
#define FIELD_DISASM BIT(36)
#define FIELD_SRCCODE BIT(37)
#define FIELD_BRSTACKINSN BIT(38)
#define FIELD_BRSTACKINSNLEN BIT(39)
#define FIELD_BRSTACKDISASM BIT(40)

#define FIELDS_OF_INSTRUCTION (FIELD_INSN | FIELD_INSNLEN | FIELD_DISASM)
#define FIELDS_OF_BRANCH_CODE (FIELD_BRSTACKINSN | FIELD_BRSTACKINSNLEN | FIELD_BRSTACKDISASM)

/* The first six are the numbers of enum event_type. */
enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACEPOINT,
	CLASS_HW_CACHE,
	CLASS_RAW,
	CLASS_BREAKPOINT,
	CLASS_SYNTH,
	CLASS_OTHER,
	CLASS_COUNT,
};

struct class_fields {
	u64 shown;
	u64 demanded; /* a recording that lacks one of these is refused */
	u64 ignored;  /* asked for, but meaningless for this class */
	bool edited;
	bool overridden; /* a later list replaced an earlier one */
	bool hidden;	 /* by name, with an empty list */
};

struct fields {
	struct class_fields of[CLASS_COUNT];
};

enum event_class event_class_of(const struct event *event);

void fields_init(struct fields *fields);

/* Applies one argument of -F. */
MUST_CHECK struct error *fields_edit(struct fields *fields, const char *argument);

/* The fields that any class shows. */
u64 fields_union(const struct fields *fields);

/* Drops the defaults that the recording lacks, and fails for what was demanded in vain. */
MUST_CHECK struct error *fields_fit(struct fields *fields, const struct recording *recording,
				    bool call_chains);
