import { createHash } from 'node:crypto';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeExemption } from '../../engine/settings.js';
import { formatRef } from '../../kube/object.js';
import { printable, printableJson } from '../../text/words.js';
import { version } from '../../io/package.js';
import { reasonOf, sentenceOf, type Report } from '../report.js';

/** In a SARIF message, `[text](target)` is a link and `{0}` is an argument. */
const message = (text: string): object => ({
  text: printable(text)
    .replace(/\[([^[\]]*)\]\(/g, '\\[$1\\](')
    .replace(/[{}]/g, '$&$&'),
});

function physicalLocation(file: string, line?: number): object {
  const uri = path.isAbsolute(file)
    ? pathToFileURL(file).href
    : Buffer.from(file).toString().split('/').map(encodeURIComponent).join('/');
  return {
    physicalLocation: { artifactLocation: { uri }, region: line === undefined ? undefined : { startLine: line } },
  };
}

export function sarif({
  policies,
  items,
  errors,
  skipped,
  expiredExemptions,
  checked,
  workloads,
  exempted,
}: Report): string {
  const rules = policies.map(({ id, summary }) => ({
    id,
    shortDescription: message(summary),
    help: message(`Run: policies explain ${id}`),
  }));
  const results = items.map(({ finding, key }) => ({
    ruleId: finding.policy,
    ruleIndex: policies.findIndex(({ id }) => id === finding.policy),
    level: finding.severity === 'deny' ? 'error' : 'warning',
    message: message(sentenceOf(finding)),
    locations: [
      {
        ...(finding.file === undefined ? {} : physicalLocation(finding.file, finding.line)),
        logicalLocations: [
          { name: finding.object.name, fullyQualifiedName: formatRef(finding.object), kind: 'resource' },
        ],
      },
    ],
    partialFingerprints: { 'landfall/v1': createHash('sha256').update(key).digest('hex') },
    properties: { path: finding.path, remedy: finding.remedy, cluster: finding.cluster },
  }));
  const toolExecutionNotifications = [
    ...errors.map((error) => ({
      level: 'error',
      message: message(error.message),
      locations: [physicalLocation(error.file, error.line)],
    })),
    ...skipped.map((skip) => ({
      level: 'note',
      message: message(`skipped: ${reasonOf(skip)}`),
      locations: [physicalLocation(skip.file)],
    })),
    ...expiredExemptions.map((entry) => ({ level: 'warning', message: message(describeExemption(entry)) })),
  ];
  const run = {
    tool: { driver: { name: 'landfall', version: version(), rules } },
    invocations: [{ executionSuccessful: errors.length === 0, toolExecutionNotifications }],
    results,
    properties: { checked, workloads, exempted },
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return `${printableJson(JSON.stringify(log, null, 2))}\n`;
}
