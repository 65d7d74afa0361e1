{# Elements that lie in a line along one axis, with that axis's border. #}
{# Inputs:
   axes  as in window/common/reduction.wgsl
#}

{# Statements that return `n` elements along axis `along`, from position `top` on, as an array of accumulators.
   The function has declared `top`, the axis's `stride`, the line's first element `base`, and whether it lies `inside` the
   array along the other axes. With a `shortcut`, elements that are clear of the border skip its rule. #}
#macro elements_of_line(along, n, shortcut=true)
    #set masked = axes[along].border in ("skip", "constant")
    #if shortcut
    if top >= 0 && top + {{ n }} <= p.axes[{{ along }}].reach.size {
        let start = base + top * stride;
        return array({% for i in range(n) %}select_acc(outside(), load_run(start + {{ i }} * stride, 0)[0], inside), {% endfor %});
    }
    #endif
    return array(
    #for i in range(n)
        select_acc(outside(), load_run(base + element{{ along }}(top + {{ i }}) * stride, 0)[0], inside{{ " && is_inside%d(top + %d)" % (along, i) if masked }}),
    #endfor
    );
#endmacro
