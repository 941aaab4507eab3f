/** The Kubernetes Policy working group's format: one PolicyReport for each namespace, and a ClusterPolicyReport. */
import { toYaml } from '../../text/yaml.js';
import type { Item, Report } from '../report.js';

function reportFor(namespace: string | undefined, items: readonly Item[]): object {
  const results = items.map(({ finding: { policy, severity, object, path, message, fix }, apiVersion }) => ({
    source: 'landfall',
    policy,
    result: severity === 'deny' ? 'fail' : 'warn',
    message,
    resources: [{ apiVersion, ...object }],
    properties: { path, fix },
  }));
  const total = (result: string): number => results.filter((each) => each.result === result).length;
  return {
    apiVersion: 'wgpolicyk8s.io/v1alpha2',
    kind: namespace === undefined ? 'ClusterPolicyReport' : 'PolicyReport',
    metadata: { name: 'landfall', namespace, labels: { 'app.kubernetes.io/managed-by': 'landfall' } },
    summary: { pass: 0, fail: total('fail'), warn: total('warn'), error: 0, skip: 0 },
    results,
  };
}

export function policyReport({ items, audited }: Report): string {
  const byNamespace = new Map<string | undefined, Item[]>([[undefined, []]]);
  for (const item of [...items, ...audited]) {
    const { namespace } = item.finding.object;
    const group = byNamespace.get(namespace) ?? [];
    group.push(item);
    byNamespace.set(namespace, group);
  }
  return toYaml(Array.from(byNamespace, ([namespace, group]) => reportFor(namespace, group)));
}
