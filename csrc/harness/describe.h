/* Reports the layout of a C mechanism's handle, object and vtable, as read from live objects.

   export.h includes this file, and lists what the mechanism must define first. */
#pragma once
#include "types.h"

static void describe(struct survey *survey) {
    SimpleLogger logger;
    void *side[SIDE_WORDS];
    SimpleLogger_make(&logger, side);
    Handle handle = SimpleLogger_erase(&logger);

    diagram(survey, "", "");
    block(survey, "handle", &handle, sizeof handle);
    block(survey, "SimpleLogger", &logger, sizeof logger);
    if (SIDE_BYTES) block(survey, "its data", side, SIDE_BYTES);
    /* Only the mechanism knows the fields within those blocks. */
    label(survey, &handle, &logger);

#ifdef VTABLE_OF
    const Vtable *vtable = VTABLE_OF(handle);
    LABEL_VTABLE(survey, vtable);

    fact(survey, "vtable-bytes", sizeof *vtable);
    fact(survey, "methods", sizeof *vtable / sizeof vtable->name);

    /* No quiet type overrides `info`, so these slots show whether the types share one copy of the default. */
    for (size_t type = 0; type < LENGTH(quiet_types); type++) {
        quiet_types[type].make(&logger, side);
        quiet_types[type].erase(&handle, &logger);
        default_slot(survey, (const void *)VTABLE_OF(handle)->info);
    }
#endif
}
