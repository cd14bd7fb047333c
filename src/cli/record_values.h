/* Setters for the values of the options of `record` and its kin, each for the field named. */
#pragma once

#include "cli/options.h"

#define LARGEST_RING GIB

cli_setter record_set_event, record_set_exclude_self;	    /* events */
cli_setter record_set_frequency, record_set_period;	    /* a u64 */
cli_setter record_set_branch_filter, record_set_any_branch; /* branch_filter */
cli_setter record_set_registers;			    /* a mask */
cli_setter record_set_clock;				    /* sampling */
cli_setter record_set_compression;			    /* compression_level */
cli_setter record_set_asynchronous;			    /* asynchronous */
cli_setter record_set_ring_sizes;			    /* all the options */
cli_setter record_set_delay;				    /* pausing */
cli_setter record_set_switching;			    /* switching */
cli_setter record_set_synthesis;			    /* omissions */

/* For what perf makes optional and we always do. Not being a flag, it has no --no- form. */
cli_setter record_keep_default;
