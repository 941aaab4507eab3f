/** The libraries that only editing needs. The build puts them in a file of their own, which no other run has to read. */
export { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
export { isAlias, isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
