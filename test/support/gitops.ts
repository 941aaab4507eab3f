/** Small GitOps repositories, and `policies test --render` on them with the real helm and kubectl. */
import path from 'node:path';
import { report } from './landfall.js';
import { node, workload, yaml } from './manifests.js';
import { scratch } from './process.js';
import { tool } from './tools.js';

export const PATH = [...['helm', 'kubectl'].map((name) => path.dirname(tool(name))), process.env.PATH].join(
  path.delimiter,
);

/** One node, on which port 9100 is held. */
export const STATE = yaml(
  node('a'),
  workload('DaemonSet', 'holder', { namespace: 'other', image: 'holder:1', ports: [9100] }),
);

/** A DaemonSet that names no namespace. The port may be any text, such as a template's action. */
export function daemonSet(name, port) {
  const object = workload('DaemonSet', 'NAME', { ports: [{ containerPort: 80, hostPort: 12345 }] });
  delete object.metadata.namespace;
  return yaml(object).replaceAll('NAME', name).replace('12345', port);
}

export const chart = (folder, port = 9200, more = '') => ({
  [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${path.basename(folder)}\nversion: 1.0.0\n${more}`,
  [`${folder}/values.yaml`]: `port: ${port}\n`,
  [`${folder}/templates/agent.yaml`]: daemonSet('{{ .Release.Name }}-agent', '{{ .Values.port }}'),
});

export const object = (apiVersion, kind, name, rest) =>
  yaml({ apiVersion, kind, metadata: { name, namespace: 'system' }, ...rest });

const sourceRef = { kind: 'GitRepository', name: 'fleet' };

export const fluxKustomization = (name, folder, spec = {}) =>
  object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, { spec: { sourceRef, path: folder, ...spec } });

export const helmRelease = (name, spec = {}) =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, {
    spec: { chart: { spec: { chart: './charts/agent', sourceRef } }, ...spec },
  });

export const REPO_URL = 'https://git.example.com/fleet.git';

export const application = (name, source, spec = {}) =>
  object('argoproj.io/v1alpha1', 'Application', name, {
    spec: { destination: { name: 'in-cluster', namespace: 'apps' }, source: { repoURL: REPO_URL, ...source }, ...spec },
  });

export const stream = (...documents) => documents.join('---\n');

/** The report, with `brief` holding each finding as its severity, its file and the text of its line. */
export async function render(files, args = [], { cwd = scratch({ 'state.yaml': STATE, ...files }), env = {} } = {}) {
  const result = await report(['test', '--render', '--state', 'state.yaml', ...args], {
    cwd,
    env: { PATH, XDG_CACHE_HOME: path.join(cwd, '.git'), ...env },
  });
  const brief = result.findings?.map(
    ({ severity, file, line }) => `${severity} ${file} ${files[file]?.split('\n')[line - 1].trim()}`,
  );
  return { ...result, brief };
}
