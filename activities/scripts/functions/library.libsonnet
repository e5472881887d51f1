// What `import "functions"` gives. A new name must also go into function_names.py.
local call(name, arguments=[]) =
  local reply = std.parseJson(std.native('call')(name, std.manifestJsonMinified(arguments)));
  if 'failure' in reply then error reply.failure else reply.value;

local expect(type, name, value) =
  if std.type(value) == type then value else error '%s must be of type %s, not %s' % [name, type, std.type(value)];
local string(name, value) = expect('string', name, value);
local number(name, value) = expect('number', name, value);

local transpose(name, arrays) =
  local lengths = [std.length(expect('array', 'each element', item)) for item in expect('array', name, arrays)];
  std.makeArray(
    std.foldl(std.max, lengths, 0),
    function(i) [if i < std.length(item) then item[i] else null for item in arrays],
  );

std {
  // Those of std replace bytes that are no UTF-8.
  base64Decode(str):: call('base64Decode', [string('str', str)]),
  decodeUTF8(arr):: call('decodeUTF8', [expect('array', 'arr', arr)]),

  // As in std, with the names that Google gives to the parameters.
  equalsIgnoreCase(str1, str2):: std.equalsIgnoreCase(str1, str2),
  get(object, field, default=null, includeHidden=true):: std.get(object, field, default, includeHidden),
  has(object, field):: std.objectHas(object, field),
  isDecimal(num):: std.isDecimal(num),
  isEven(num):: std.isEven(num),
  isInteger(num):: std.isInteger(num),
  isOdd(num):: std.isOdd(num),
  length(value):: std.length(value),
  round(input):: std.round(input),
  sha1(str):: std.sha1(str),
  sha256(str):: std.sha256(str),
  sha3(str):: std.sha3(str),
  sha512(str):: std.sha512(str),
  type(value):: std.type(value),
  xnor(a, b):: std.xnor(a, b),
  xor(a, b):: std.xor(a, b),

  // The engine's own removeAt crashes on an index that is out of range.
  removeAt(arr, index)::
    if index < 0 || index >= std.length(arr)
    then error 'removeAt: index %s is outside an array of length %s' % [index, std.length(arr)]
    else arr[:index] + arr[index + 1:],

  // Google calls the second parameter "function", which is a keyword.
  groupBy(array, keyF)::
    local keys = [std.toString(keyF(item)) for item in expect('array', 'array', array)];
    local positions = call('groupBy', [keys]);
    { [key]: [array[i] for i in positions[key]] for key in std.objectFields(positions) },
  unzip(array):: transpose('array', array),
  zip(arrays):: transpose('arrays', arrays),

  manifestCsv(json, headers=null, delimiter=','):: call('manifestCsv', [expect('array', 'json', json), headers, delimiter]),
  manifestXml(json, format='badgerfish', indent_output=false)::
    call('manifestXml', [json, string('format', format), indent_output]),
  match(str, regexp):: call('match', [string('str', str), string('regexp', regexp)]),
  parseCsvWithHeader(input, delimiter=',', overwrite_duplicate_headers=null)::
    call('parseCsvWithHeader', [string('input', input), delimiter, overwrite_duplicate_headers]),
  parseXml(xml, format='badgerfish'):: call('parseXml', [string('xml', xml), string('format', format)]),
  resolveJsonPath(obj, path):: call('resolveJsonPath', [obj, string('path', path)]),
  xsltTransform(xml, xsl):: call('xsltTransform', [string('xml', xml), string('xsl', xsl)]),

  dateFormat(timestamp, format_string, timezone='UTC', current_format='E'):: call('dateFormat', [
    timestamp,
    string('format_string', format_string),
    string('timezone', timezone),
    string('current_format', current_format),
  ]),
  isLeapYear(year):: number('year', year) % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
  nowInMillis():: call('nowInMillis'),
  randomNumber(lowerBound, upperBound)::
    call('randomNumber', [number('lowerBound', lowerBound), number('upperBound', upperBound)]),
  uuid():: call('uuid'),

  getExecutionId():: std.extVar('`ExecutionId`'),
  getIntegrationName():: std.extVar('`IntegrationName`'),
  getIntegrationRegion():: std.extVar('`Region`'),
  getIntegrationVersionId():: call('getIntegrationVersionId'),
  getIntegrationVersionNumber():: call('getIntegrationVersionNumber'),
  getProjectId():: std.extVar('`ProjectId`'),
}
