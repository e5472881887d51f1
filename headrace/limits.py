"""Every limit on size, nesting and count. `docs/limits.md` explains them."""

from datetime import timedelta

MB = 2**20

DOCUMENT_BYTES = 10 * MB
REQUEST_BYTES = 32 * MB
SMALL_REQUEST_BYTES = 64 * 1024
VALUE_BYTES = 50 * MB
NESTING = 128
TEXT_READ_AS_JSON = MB
ARRAY_LENGTH = 1_000_000

# In one worker, as JSON text: what it parses, what its tasks were given, and what the runs in its cache hold.
PARSED_AT_ONCE = 12 * MB
INPUTS_AT_ONCE = 128 * MB
CACHED_AT_ONCE = 64 * MB
ACTIVITIES_AT_ONCE = 5_000
# What a data task may be given when it runs in the activity of the call before it.
CARRIED_BYTES = 64 * 1024

TASKS = 1_000
CONDITION_LENGTH = 10_000
CONDITION_NESTING = 50
PARSING_TIME = timedelta(seconds=15)
PARSING_MEMORY_MB = 512

PASSES = 10_000
PASSES_AT_ONCE = 100
TASKS_AT_ONCE = 100
LARGE_TASKS_AT_ONCE = 4
CUSTOM_CALLS_AT_ONCE = 32
CALL_DEPTH = 50
ASYNC_CALL_DEPTH = 1_000
RETRIES_IN_HISTORY = 1_000
RECIPIENTS = 100
REMINDERS = 100
WAIT = timedelta(days=31)
SYNC_DEADLINE = timedelta(minutes=2)
WAIT_FOR_A_WORKER = timedelta(hours=1)
DATA_TASK_TIME = timedelta(minutes=1)

MESSAGE_LENGTH = 2_000
PROBLEMS_SHOWN = 200
LOGGED_VALUE_BYTES = 64 * 1024
LOGGED_PASSES = 20
LOGGED_ATTEMPTS = 10
LOGGED_LINES = 100
MASKED_BYTES = 4 * MB
MASKED_TEXTS = 100_000
MASKING_CALLERS = 10
