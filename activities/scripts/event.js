// Evaluated before each script, in a fresh context. Values cross to and from Python as JSON text.
(function prepare(settingsText) {
  "use strict";
  // Taken now, since a script may use these names for something else.
  const { Error, JSON, Number, Object, Promise, String, TypeError, eval: evaluate } = globalThis;
  const { parse, stringify, rawJSON } = JSON;
  const settings = parse(settingsText);
  const inputs = new Map();
  const writes = new Map();
  const lines = [];
  let lineCount = 0;
  let failure = null;

  // Integers above 2^53 are numbers, as on Google. Only those that would round to the same number become BigInt.
  const exact = new Map();
  const ambiguous = new Set();
  for (const [first, ...others] of settings.bigIntegers) {
    if (others.length) ambiguous.add(Number(first));
    else exact.set(Number(first), first);
  }
  const toBigInt = BigInt;
  globalThis.BigInt = new Proxy(toBigInt, { apply: (_, __, [value]) => toBigInt(exact.get(value) ?? value) });
  toBigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };

  function parseExactly(text, reviver) {
    return parse(text, function (key, value, context) {
      if (ambiguous.has(value) && /^-?\d+$/.test(context.source)) value = toBigInt(context.source);
      return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
    });
  }
  if (ambiguous.size) JSON.parse = parseExactly;

  function decode(text) {
    try {
      return ambiguous.size ? parseExactly(text) : parse(text);
    } catch {
      return evaluate(`(${text})`); // A double may be NaN or Infinity, which JSON lacks.
    }
  }

  function encode(name, value) {
    const ancestors = [];
    const text = stringify(value, function (_, item) {
      if (typeof item === "object" && item !== null && !JSON.isRawJSON(item)) {
        while (ancestors.length && ancestors.at(-1) !== this) ancestors.pop();
        if (ancestors.push(item) > settings.maxNesting) {
          throw new TypeError(`the value of ${name} is nested deeper than the limit of ${settings.maxNesting} levels`);
        }
      }
      // The exponent tells Python that this number may be rounded, unlike a BigInt.
      return Number.isInteger(item) && !Number.isSafeInteger(item) ? rawJSON(item.toExponential()) : item;
    });
    return text ?? "null";
  }

  function describe(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value) ?? "undefined";
    } catch {
      return "[an object that is not JSON]";
    }
  }

  function log(...values) {
    if (++lineCount > settings.maxLines) {
      lines[settings.maxLines - 1] = `... and ${lineCount - settings.maxLines + 1} more lines`;
      return;
    }
    const line = values.map(describe).join(" ");
    const note = line.length > settings.maxLineLength ? ` ... (cut from ${line.length} characters)` : "";
    lines.push(line.slice(0, settings.maxLineLength - note.length) + note);
  }

  const event = {
    getParameter(name) {
      const text = writes.get(String(name)) ?? inputs.get(String(name));
      return text === undefined ? undefined : decode(text);
    },
    setParameter(name, value) {
      if (typeof name !== "string" || !name) throw new TypeError("setParameter needs the name of a variable");
      writes.set(name, encode(name, value));
    },
    log,
    getEventExecutionInfoId: () => settings.executionId,
    getIntegrationName: () => settings.integrationName,
    getRegion: () => settings.region,
    getGoogleCloudProjectId: () => settings.projectId,
    getGcpProjectId: () => settings.projectId,
  };

  Object.assign(console, { log, debug: log, info: log, warn: log, error: log });
  globalThis.setTimeout = globalThis.clearTimeout = globalThis.__timer_manager = undefined;

  function findEntry() {
    if (typeof executeScript === "function") return executeScript;
    if (typeof executesScript === "function") return executesScript;
  }

  function start() {
    const entry = findEntry();
    if (!entry) {
      failure = ["the script must define function executeScript(event)", ""];
      return;
    }
    let returned = false;
    try {
      const result = entry(event);
      returned = true;
      failure = ["executeScript waits for a promise that never settles", ""];
      Promise.resolve(result).then(
        () => (failure = null),
        (reason) => (failure = [describe(reason), String(reason?.stack ?? "")]),
      );
    } finally {
      // Catching would lose the line of a thrown string or object. So V8 reports it, and must print more than
      // "[object Object]".
      if (!returned) {
        Object.prototype.toString = function () {
          return describe(this);
        };
      }
    }
  }

  const list = (texts) => `[${texts.map((text) => stringify(text))}]`;
  return {
    provide: (name, text) => void inputs.set(name, text),
    start,
    log: () => list(lines),
    failure: () => (failure ? list(failure) : "null"),
    writes: () => `{${[...writes].map(([name, text]) => `${stringify(name)}:${text}`)}}`,
  };
});
//# sourceURL=event.js
