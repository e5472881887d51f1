"""The names in the `functions` library, for use without an engine. A test keeps them in step with it."""

_NAMES = """
abs acos all any asciiLower asciiUpper asin assertEqual atan atan2 avg base64 base64Decode base64DecodeBytes ceil
char clamp codepoint contains cos count dateFormat decodeUTF8 deepJoin deg2rad encodeUTF8 endsWith equals
equalsIgnoreCase escapeStringBash escapeStringDollars escapeStringJson escapeStringPython escapeStringXML exp
exponent extVar filter filterMap find findSubstr flatMap flattenArrays flattenDeepArray floor foldl foldr format get
getExecutionId getIntegrationName getIntegrationRegion getIntegrationVersionId getIntegrationVersionNumber
getProjectId groupBy has hypot id isArray isBoolean isDecimal isEmpty isEven isFunction isInteger isLeapYear isNull
isNumber isObject isOdd isString join length lines log log10 log2 lstripChars makeArray manifestCsv manifestIni
manifestJson manifestJsonEx manifestJsonMinified manifestPython manifestPythonVars manifestToml manifestTomlEx
manifestXml manifestXmlJsonml manifestYamlDoc manifestYamlStream mantissa map mapWithIndex mapWithKey match max
maxArray md5 member mergePatch min minArray mod modulo native nowInMillis objectFields objectFieldsAll
objectFieldsEx objectHas objectHasAll objectHasEx objectKeysValues objectKeysValuesAll objectRemoveKey objectValues
objectValuesAll parseCsvWithHeader parseHex parseInt parseJson parseOctal parseXml parseYaml pi pow primitiveEquals
prune rad2deg randomNumber range remove removeAt repeat resolveJsonPath resolvePath reverse round rstripChars set
setDiff setInter setMember setUnion sha1 sha256 sha3 sha512 sign sin slice sort split splitLimit splitLimitR sqrt
startsWith strReplace stringChars stripChars substr sum tan thisFile toString trace trim type uniq unzip uuid xnor
xor xsltTransform zip
"""
FUNCTION_NAMES = frozenset(_NAMES.split())
