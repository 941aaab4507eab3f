/** helm and kustomize quote what they refuse, and a report ends up in a CI log. This takes the quoted values out. */

export const withoutCredentials = (text: string): string => text.replace(/\/\/[^/\s]*@/g, '//');

const QUOTED_VALUES: readonly (readonly [RegExp, string])[] = [
  // kustomize repeats the whole configuration of a patch or a generator, and then the patch.
  [/ with config: `.*`:/s, ':'],
  [/\[patch: "(?:\\.|[^"\\])*"\]/g, '[an inline patch]'],
  [/(patch from )\[(?!path: |an inline patch).*\]/s, '$1[an inline patch]'],
  [/(literal sources) \[.*\]: (invalid literal source) .*(, expected key=value)/s, '$1: $2$3'],
  // helm quotes a value that does not fit the chart's schema, or its template.
  [/(at '[^']*': )'(?:\\.|[^'\\])*' (?:(is not valid [\w-]+).*?(?= - at '|$))?/g, '$1the value $2'],
  [/(range can't iterate over) .*?(?=\)?$)/s, '$1 the value'],
];

export function withoutValues(message: string): string {
  return QUOTED_VALUES.reduce((text, [quoted, rest]) => text.replace(quoted, rest), withoutCredentials(message));
}
