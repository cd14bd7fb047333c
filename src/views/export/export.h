/* A merged profile in other tools' formats. */
#pragma once

#include "views/drawing.h"

MUST_CHECK drawing_writer export_folded, export_pprof, export_speedscope, export_jsonl;

/* Needs the time index. */
MUST_CHECK drawing_writer export_firefox;
