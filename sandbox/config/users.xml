<clickhouse>
    <profiles>
        <default>
            <max_memory_usage>2147483648</max_memory_usage>
            <max_query_size>16777216</max_query_size>
            <fsync_metadata>0</fsync_metadata>
            {{- if .Embedded}}
            <compatibility>{{.Version}}</compatibility>
            <!-- chDB turns these on; a server does not. -->
            {{- if or (not .TestBuild) (.Version.AtLeast 25 1)}}
            <implicit_select>0</implicit_select>
            {{- end}}
            <allow_introspection_functions>0</allow_introspection_functions>
            {{- end}}
            {{- if .Interactive}}
            <stream_flush_interval_ms>200</stream_flush_interval_ms>
            <stream_poll_timeout_ms>50</stream_poll_timeout_ms>
            {{- end}}
            {{- if .KeepRows}}
            <!-- A definition is read back whole, so that a new key of encrypt() or HMAC() is seen as a change. -->
            <format_display_secrets_in_show_and_select>1</format_display_secrets_in_show_and_select>
            <!-- These cost more than a few rows can gain from them. -->
            <compile_expressions>0</compile_expressions>
            <compile_aggregate_expressions>0</compile_aggregate_expressions>
            <compile_sort_description>0</compile_sort_description>
            <output_format_parallel_formatting>0</output_format_parallel_formatting>
            <local_filesystem_read_method>pread</local_filesystem_read_method>
            <memory_profiler_step>0</memory_profiler_step>
            <query_profiler_real_time_period_ns>0</query_profiler_real_time_period_ns>
            <query_profiler_cpu_time_period_ns>0</query_profiler_cpu_time_period_ns>
            <log_queries>0</log_queries>
            <optimize_on_insert>0</optimize_on_insert>
            <!-- A copy then reads parts in one order, which decides what a merging engine keeps. -->
            <max_threads>1</max_threads>
            <insert_deduplicate>0</insert_deduplicate>
            <deduplicate_blocks_in_dependent_materialized_views>0</deduplicate_blocks_in_dependent_materialized_views>
            {{- if .Version.AtLeast 26 2}}
            <deduplicate_insert>disable</deduplicate_insert>
            <deduplicate_insert_select>disable</deduplicate_insert_select>
            {{- end}}
            <async_insert>0</async_insert>
            <mutations_sync>2</mutations_sync>
            <alter_sync>2</alter_sync>
            {{- if or (not .TestBuild) (.Version.AtLeast 26 1)}}
            <database_atomic_wait_for_drop_and_detach_synchronously>1</database_atomic_wait_for_drop_and_detach_synchronously>
            {{- end}}
            <distributed_foreground_insert>1</distributed_foreground_insert>
            <materialize_ttl_after_modify>0</materialize_ttl_after_modify>
            <parts_to_delay_insert>1000000</parts_to_delay_insert>
            <parts_to_throw_insert>1000000</parts_to_throw_insert>
            <max_partitions_per_insert_block>0</max_partitions_per_insert_block>
            {{- end}}
        </default>
    </profiles>
    <users>
        <!-- Replaced, since the image's access_management cannot be combined with grants. -->
        <default replace="replace">
            <password>{{.Password}}</password>
            <networks><ip>::/0</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT ALL ON *.* WITH GRANT OPTION</query>
                <query>REVOKE URL, MONGO, REDIS, MYSQL, POSTGRES, SQLITE, ODBC, JDBC, HDFS, HIVE ON *.*</query>
                {{- if and .Embedded (not .TestBuild)}}
                <!-- chDB ignores the list of allowed hosts. -->
                <query>REVOKE REMOTE, AZURE{{if not .KeeperPort}}, S3{{end}} ON *.*</query>
                {{- end}}
            </grants>
        </default>
        {{- range $user := .Users}}
        <{{.Name}}>
            <password>{{$.Password}}</password>
            <networks/>
            <profile>default</profile>
            <grants>
                {{- range $i, $_ := .Roles}}
                <query>GRANT {{$user.Name}}_role{{$i}}</query>
                {{- end}}
            </grants>
            <databases>
                {{- range .Filters}}
                <database name="{{html .Database}}">
                    <table name="{{html .Table}}"><filter>{{html .Condition}}</filter></table>
                </database>
                {{- end}}
            </databases>
        </{{.Name}}>
        {{- end}}
    </users>
    {{- with .Users}}
    <roles>
        {{- range $user := .}}
        {{- range $i, $statements := .Roles}}
        <{{$user.Name}}_role{{$i}}>
            <grants>
                {{- range $statements}}
                <query>{{html .}}</query>
                {{- end}}
            </grants>
        </{{$user.Name}}_role{{$i}}>
        {{- end}}
        {{- end}}
    </roles>
    {{- end}}
    <quotas><default/></quotas>
</clickhouse>
