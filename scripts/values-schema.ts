/** The source of the chart's values.schema.json. values.yaml says what each value means. */
import { settingsSchema } from '../src/settings/schema.js';

const [text, flag, object] = ['string', 'boolean', 'object'].map((type) => ({ type }));
const matching = (pattern) => ({ type: 'string', pattern });
const whole = (minimum, maximum = undefined) => ({ type: 'integer', minimum, maximum });
const oneOf = (...values) => ({ enum: values });
const list = (items, minItems = undefined) => ({ type: 'array', items, minItems });
const map = (additionalProperties) => ({ type: 'object', additionalProperties });
const fields = (properties, required = undefined) => ({ ...map(false), properties, required });

const lifetime = matching('^[1-9][0-9]*[smhd]$');
const pem = matching('^$|-----BEGIN CERTIFICATE-----');
const policyId = matching('^[a-z][a-z0-9]*(-[a-z0-9]+)*$');

/** Wildcards never pass. */
const rules = (pattern, ...refused) =>
  list(
    fields(
      {
        apiGroups: list(matching('^[a-z0-9.-]*$'), 1),
        resources: list({ ...matching(pattern), not: oneOf(...refused) }, 1),
      },
      ['apiGroups', 'resources'],
    ),
  );

/** The settings' own schema, but with false for an unquoted `off`, and with room for the policies of modules. */
function openSettings(policies) {
  const schema = JSON.parse(JSON.stringify(settingsSchema(policies)), (key, value) => {
    if (key === '$schema') return undefined;
    if (key === 'mode') return { enum: [...value.enum, false] };
    return value.enum?.includes(policies[0].id) ? policyId : value;
  });
  schema.properties.policies.additionalProperties = { ...object, properties: { mode: schema.properties.mode } };
  return schema;
}

/** With no modules, every policy id must be a built-in one. */
function onlyBuiltIn(policies) {
  const id = oneOf(...policies.map(({ id }) => id));
  const having = (properties) => ({ properties });
  return {
    if: having({ modules: { maxProperties: 0 }, settings: having({ modules: { maxItems: 0 } }) }),
    then: having({
      settings: having({
        policies: { propertyNames: id },
        namespaces: { items: having({ policies: { items: id } }) },
        exemptions: { items: having({ policy: id }) },
      }),
    }),
  };
}

export const valuesSchema = (policies) => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  ...fields({
    // Helm adds these two when the chart is a dependency.
    global: object,
    enabled: flag,
    image: fields({
      repository: matching('^\\S+$'),
      tag: text,
      digest: matching('^$|^sha256:[0-9a-f]{64}$'),
      pullPolicy: oneOf('Always', 'IfNotPresent', 'Never'),
    }),
    imagePullSecrets: list(fields({ name: text }, ['name'])),
    settings: openSettings(policies),
    modules: { ...map(text), propertyNames: matching('^[\\w-][\\w.-]*\\.m?js$') },
    // Nodes and Leases are written all the time, and a delay in writing them takes nodes out of service.
    extraRules: rules('^[a-z0-9-]+(/scale)?$', 'nodes', 'leases'),
    extraReads: rules('^[a-z0-9-]+$', 'secrets'),
    webhook: fields({
      enabled: flag,
      failurePolicy: oneOf('Ignore', 'Fail'),
      timeoutSeconds: whole(1, 30),
      excludeNamespaces: list(matching('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')),
    }),
    certificates: fields({
      mode: oneOf('self-managed', 'cert-manager', 'secret'),
      lifetime,
      caLifetime: lifetime,
      issuerRef: fields({ name: text, kind: text, group: text }),
      secretName: text,
      caBundle: pem,
      clientCa: pem,
    }),
    replicas: whole(1),
    resources: object,
    nodeOptions: text,
    logLevel: oneOf('info', 'warn', 'error', 'silent'),
    auditInterval: matching('^[0-9]+[smh]$'),
    service: fields({ port: whole(1, 65535) }),
    // The pod has no capability to bind a lower port.
    containerPorts: fields({ https: whole(1024, 65535), metrics: whole(1024, 65535) }),
    shutdownDelaySeconds: whole(0, 600),
    podDisruptionBudget: fields({ enabled: flag, maxUnavailable: { anyOf: [whole(1), matching('^[1-9][0-9]*%$')] } }),
    priorityClassName: text,
    nodeSelector: map(text),
    tolerations: list(object),
    affinity: object,
    topologySpreadConstraints: list(object),
    podLabels: map(text),
    podAnnotations: map(text),
    podSecurityContext: object,
    networkPolicy: fields({
      enabled: flag,
      apiServer: list(object),
      metricsFrom: list(object),
      apiServerPorts: list(whole(1, 65535), 1),
    }),
    serviceMonitor: fields({ enabled: flag, interval: matching('^[1-9][0-9]*[sm]$'), labels: map(text) }),
    prometheusRule: fields({ enabled: flag, labels: map(text) }),
    grafanaDashboard: fields({ enabled: flag, labels: map(text), annotations: map(text) }),
  }),
  ...onlyBuiltIn(policies),
});
