/* Who leads a group and who samples for it, by the rules that the kernel's drivers have. */
#pragma once

#include "events/selection.h"

/*
 * Makes a group of the events from `first` on. The kernel cannot group two kinds of core, so each
 * gets a group of its own, and software events stay with the first. Timers join none.
 */
void groups_form(struct selection *selection, size_t first);

/*
 * Intel's top-down metrics are shares of the event `slots`, and count only in a group that it
 * leads. This gathers them there, with whatever they were grouped with, and adds `slots` if it is
 * missing.
 */
MUST_CHECK struct error *groups_gather_top_down(struct selection *selection);

/* Whether the kernel refuses it outside its group. */
bool event_needs_leader(const struct selected_event *event);

/* The one whose samples carry the counts of all, if the group reads its counters. */
const struct selected_event *group_sampler(const struct selection *selection,
					   const struct selected_event *leader);

/* Closes an event and takes it out. If it led a group, the next member takes over. */
void selection_remove(struct selection *selection, struct selected_event *removed);
