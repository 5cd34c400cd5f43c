-- Every object that a user can make in one database, for PostgreSQL 13 and later.
-- Object ids below 16384 are the system's own. A NULL definition marks a mere place for
-- grants and comments. `home` is the relation that an object belongs to.
-- A line that ends in `-- since N` is left out before that version.
WITH relation AS (
  SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid >= 16384 AND c.relpersistence <> 't'
), object (class, id, part, kind, schema, name, home, definition, acl, usual_acl, more) AS (
  SELECT 'pg_class'::regclass::oid, c.oid, 0, CASE relkind WHEN 'v' THEN 'view' ELSE 'table' END,
    nspname::text, relname::text, NULL::oid,
    concat_ws(E'\n',
      (SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
          'COLLATE ' || nullif(nullif(attcollation, 0), 100)::regcollation,
          CASE WHEN attnotnull THEN 'NOT NULL' END,
          CASE WHEN attgenerated <> '' THEN 'GENERATED' END,
          (SELECT 'DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef
           WHERE adrelid = attrelid AND adnum = attnum),
          'IDENTITY ' || nullif(attidentity::text, ''), 'STORAGE ' || attstorage::text,
          'STATISTICS ' || nullif(attstattarget, -1), attoptions, attfdwoptions
          , 'COMPRESSION ' || nullif(attcompression::text, '') -- since 14
        ), E'\n' ORDER BY attnum)
       FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
      (SELECT string_agg(format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), E'\n'
         ORDER BY conname) FROM pg_constraint WHERE conrelid = c.oid),
      CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END,
      CASE WHEN relkind = 'p' THEN 'PARTITION BY ' || pg_get_partkeydef(c.oid) END,
      (SELECT 'INHERITS ' || string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno)
       FROM pg_inherits WHERE inhrelid = c.oid),
      pg_get_expr(relpartbound, c.oid),
      (SELECT concat_ws(' ', 'SERVER', ftserver, ftoptions) FROM pg_foreign_table
       WHERE ftrelid = c.oid),
      (SELECT count(*) || ' CONSTRAINT TRIGGERS DISABLED' FROM pg_trigger
       WHERE tgrelid = c.oid AND tgisinternal AND tgenabled <> 'O' HAVING count(*) > 0),
      CASE WHEN relrowsecurity THEN 'ROW LEVEL SECURITY' END,
      CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END,
      CASE WHEN relpersistence = 'u' THEN 'UNLOGGED' END,
      CASE WHEN NOT relispopulated THEN 'WITH NO DATA' END,
      'REPLICA IDENTITY ' || nullif(relreplident::text, 'd'),
      'USING ' || (SELECT amname FROM pg_am WHERE oid = relam AND amname <> 'heap'),
      'OF ' || nullif(reloftype, 0)::regtype,
      (SELECT 'TOAST ' || t.reloptions::text FROM pg_class t WHERE t.oid = c.reltoastrelid),
      (SELECT 'CLUSTER ON ' || indexrelid::regclass FROM pg_index
       WHERE indrelid = c.oid AND indisclustered LIMIT 1),
      (SELECT 'IDENTITY INDEX ' || indexrelid::regclass FROM pg_index
       WHERE indrelid = c.oid AND indisreplident LIMIT 1),
      (SELECT string_agg(concat_ws(' ', 'INDEX', i.relname, i.reloptions, i.reltablespace), E'\n'
         ORDER BY i.relname) FROM pg_constraint JOIN pg_class i ON i.oid = conindid
       WHERE conrelid = c.oid AND contype IN ('p', 'u', 'x')
         AND (i.reloptions IS NOT NULL OR i.reltablespace <> 0)),
      'TABLESPACE ' || nullif(reltablespace, 0), reloptions, 'OWNER ' || relowner::regrole),
    relacl, acldefault('r', relowner),
    json_build_object('kind', relkind, 'partition', relispartition, 'filled', relispopulated,
      'columns', ARRAY(SELECT attnum FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
      'key', (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'))
  FROM relation c WHERE relkind IN ('r', 'p', 'm', 'f', 'v')
UNION ALL
  SELECT 'pg_class'::regclass, c.oid, 0, 'sequence', nspname, relname,
    (SELECT refobjid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid
       AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') LIMIT 1),
    concat_ws(' ', seqtypid, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle, relowner,
      CASE WHEN relpersistence = 'u' THEN 'UNLOGGED' END),
    relacl, acldefault('s', relowner),
    json_build_object('start', seqstart, 'step', seqincrement, 'cache', seqcache,
      'feeds', ARRAY(SELECT (SELECT adrelid::int8 FROM pg_attrdef WHERE oid = objid) FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
          AND classid = 'pg_attrdef'::regclass))
  FROM relation c JOIN pg_sequence ON seqrelid = c.oid
UNION ALL
  SELECT 'pg_class'::regclass, attrelid, attnum, 'column', NULL, attname, attrelid, NULL,
    attacl, NULL, NULL
  FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped
    AND (attacl IS NOT NULL OR attrelid IN (
      SELECT objoid FROM pg_description WHERE objoid >= 16384 AND objsubid > 0))
UNION ALL
  SELECT tableoid, oid, 0, 'constraint', NULL, conname, conrelid, NULL, NULL, NULL, NULL
  FROM pg_constraint WHERE conrelid >= 16384
UNION ALL
  -- A constraint's index is part of its table, and a partition's is part of its parent's.
  SELECT 'pg_class'::regclass, c.oid, 0, 'index', NULL, relname, indrelid,
    CASE WHEN NOT relispartition AND NOT EXISTS (SELECT FROM pg_constraint
      WHERE conrelid = indrelid AND conindid = c.oid AND contype IN ('p', 'u', 'x'))
    THEN concat_ws(' ', pg_get_indexdef(c.oid), CASE WHEN NOT indisvalid THEN 'INVALID' END,
      'TABLESPACE ' || nullif(reltablespace, 0),
      (SELECT 'STATISTICS ' || string_agg(attnum || '=' || attstattarget, ' ' ORDER BY attnum)
       FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0)) END,
    NULL, NULL, NULL
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid >= 16384
UNION ALL
  SELECT tableoid, oid, 0, 'trigger', NULL, tgname, tgrelid,
    concat_ws(' ', pg_get_triggerdef(oid), 'ENABLED ' || nullif(tgenabled::text, 'O')),
    NULL, NULL, NULL
  FROM pg_trigger WHERE NOT tgisinternal AND (tgparentid = 0 OR tgenabled <> 'O')
UNION ALL
  SELECT tableoid, oid, 0, 'rule', NULL, rulename, ev_class,
    concat_ws(' ', pg_get_ruledef(oid), 'ENABLED ' || nullif(ev_enabled::text, 'O')),
    NULL, NULL, NULL
  FROM pg_rewrite WHERE oid >= 16384 AND rulename <> '_RETURN'
UNION ALL
  SELECT tableoid, oid, 0, 'policy', NULL, polname, polrelid,
    concat_ws(' ', polcmd, polpermissive, polroles, 'USING ' || pg_get_expr(polqual, polrelid),
      'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid)), NULL, NULL, NULL
  FROM pg_policy
UNION ALL
  SELECT tableoid, oid, 0, 'statistics', NULL, stxname, stxrelid,
    concat_ws(' ', pg_get_statisticsobjdef(oid), 'STATISTICS ' || nullif(stxstattarget, -1),
      'OWNER ' || stxowner::regrole),
    NULL, NULL, NULL
  FROM pg_statistic_ext
UNION ALL
  SELECT p.tableoid, p.oid, 0, 'function', nspname, proname, NULL,
    concat_ws(E'\n', CASE prokind
      WHEN 'a' THEN (SELECT a::text FROM pg_aggregate a WHERE aggfnoid = p.oid)
      ELSE pg_get_functiondef(p.oid) END, 'OWNER ' || proowner::regrole),
    proacl, acldefault('f', proowner), to_json(oidvectortypes(proargtypes))
  FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE p.oid >= 16384
UNION ALL
  SELECT t.tableoid, t.oid, 0, 'type', nspname, typname, NULL,
    concat_ws(' ', typtype, format_type(nullif(typbasetype, 0), typtypmod),
      CASE WHEN typnotnull THEN 'NOT NULL' END, 'DEFAULT ' || typdefault,
      (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
      'COLLATE ' || nullif(nullif(typcollation, 0), 100)::regcollation,
      (SELECT array_agg(concat_ws(' ', conname, pg_get_constraintdef(oid),
         obj_description(oid, 'pg_constraint')) ORDER BY conname)
       FROM pg_constraint WHERE contypid = t.oid),
      (SELECT array_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
         'COLLATE ' || nullif(nullif(attcollation, 0), 100)::regcollation,
         col_description(attrelid, attnum)) ORDER BY attnum)
       FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped),
      (SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = t.oid),
      'OWNER ' || typowner::regrole),
    typacl, acldefault('T', typowner), NULL
  FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
  WHERE t.oid >= 16384 AND (typelem = 0 OR typarray <> 0)
    AND (typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c')
UNION ALL
  SELECT tableoid, oid, 0, 'schema', NULL, nspname, NULL, 'OWNER ' || nspowner::regrole,
    nspacl, acldefault('n', nspowner), NULL
  FROM pg_namespace WHERE nspname !~ '^pg_'
UNION ALL
  SELECT tableoid, oid, 0, 'extension', NULL, extname, NULL,
    extversion || ' IN ' || extnamespace::regnamespace || ' OWNER ' || extowner::regrole, NULL, NULL, NULL
  FROM pg_extension
UNION ALL
  SELECT 'pg_largeobject'::regclass, oid, 0, 'large_object', NULL, oid::text, NULL,
    concat_ws(' ', encode(sha256(lo_get(oid)), 'hex'), 'OWNER ' || lomowner::regrole),
    lomacl, acldefault('L', lomowner), NULL
  FROM pg_largeobject_metadata
UNION ALL
  SELECT tableoid, oid, 0, 'database', NULL, NULL, NULL,
    concat_ws(E'\n', 'OWNER ' || datdba::regrole, 'CONNECTION LIMIT ' || datconnlimit,
      'IS_TEMPLATE ' || datistemplate, CASE WHEN NOT datallowconn THEN 'NO CONNECTIONS' END,
      (SELECT description FROM pg_shdescription WHERE objoid = d.oid AND classoid = d.tableoid),
      (SELECT string_agg(concat_ws(' ', nullif(setrole, 0)::regrole, setconfig), E'\n'
         ORDER BY setrole) FROM pg_db_role_setting WHERE setdatabase = d.oid)),
    datacl, acldefault('d', datdba), NULL
  FROM pg_database d WHERE datname = current_database()
UNION ALL
  SELECT 'pg_authid'::regclass, oid, 0, 'role', NULL, rolname, NULL,
    (to_jsonb(r) - '{oid,rolpassword}'::text[] || jsonb_build_object('member_of', ARRAY(
      SELECT roleid::regrole || ' ' || (to_jsonb(m) - '{oid,roleid,member}'::text[])::text
      FROM pg_auth_members m WHERE member = r.oid ORDER BY 1)))::text, NULL, NULL, NULL
  FROM pg_roles r WHERE :roles
UNION ALL
  SELECT tableoid, 0, 0, 'all_roles', NULL, NULL, NULL, setconfig::text, NULL, NULL, NULL
  FROM pg_db_role_setting WHERE :roles AND setdatabase = 0 AND setrole = 0
UNION ALL
  SELECT tableoid, oid, 0, 'tablespace', NULL, spcname, NULL,
    concat_ws(' ', spcoptions, 'OWNER ' || spcowner::regrole),
    spcacl, acldefault('t', spcowner), NULL
  FROM pg_tablespace WHERE :roles
UNION ALL -- since 15
  SELECT tableoid, oid, 0, 'parameter', NULL, parname, NULL, '', -- since 15
    paracl, acldefault('p', 10), NULL FROM pg_parameter_acl WHERE :roles -- since 15
UNION ALL
  -- The rarer kinds, each by its catalog row. A mapping's options hold a password.
  SELECT class, id, 0, replace((pg_identify_object(class, id, 0)).type, ' ', '_'), NULL,
    (pg_identify_object(class, id, 0)).identity, NULL, (entry - 'oid')::text, NULL, NULL, NULL
  FROM (:rare
    SELECT tableoid, oid, to_jsonb(x) FROM pg_publication_namespace x UNION ALL -- since 15
    SELECT tableoid, oid, to_jsonb(x) || jsonb_build_object('map', ARRAY(
      SELECT m::text FROM pg_ts_config_map m WHERE mapcfg = x.oid ORDER BY 1))
    FROM pg_ts_config x WHERE oid >= 16384 UNION ALL
    SELECT tableoid, oid, to_jsonb(x) || jsonb_build_object('members', ARRAY(
      SELECT o::text FROM pg_amop o WHERE amopfamily = x.oid UNION ALL
      SELECT p::text FROM pg_amproc p WHERE amprocfamily = x.oid ORDER BY 1))
    FROM pg_opfamily x WHERE oid >= 16384 UNION ALL
    SELECT 'pg_user_mapping'::regclass, umid, to_jsonb(ARRAY[sha256(textsend(umoptions::text))])
    FROM pg_user_mappings
  ) rare (class, id, entry)
)
SELECT class, id, part, kind, schema, name, home, definition,
  coalesce(acl, usual_acl)::text[], usual_acl::text[], more,
  CASE WHEN kind IN ('role', 'tablespace')
    THEN (SELECT description FROM pg_shdescription WHERE objoid = id AND classoid = class)
    ELSE (SELECT description FROM pg_description
      WHERE objoid = id AND classoid = class AND objsubid = part) END,
  (SELECT ARRAY[refclassid, refobjid] FROM pg_depend
   WHERE classid = class AND objid = id AND objsubid = 0 AND deptype IN ('e', 'i')
   ORDER BY deptype LIMIT 1)
FROM object
