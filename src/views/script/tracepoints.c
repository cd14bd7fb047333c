#include "views/script/printer.h"

void tracepoints_destroy(UNUSED struct tracepoints *tracepoints)
{
}
